#pragma once

#include <span>
#include <vector>

#include "policy/risk/arguments.hpp"
#include "policy/risk/simple_command.hpp"
#include "policy/risk/zone.hpp"

namespace sbx::judging {

// What a wrapper starts: an argv, or shell text as the only word.
struct InnerCommand {
  SimpleCommand command;
  bool is_script = false;
  std::size_t start = 0;  // where its program stands among the wrapper's words; 0 if it is not there
};

// One simple command, held against the built-in rules: its own hazards, and the commands that it starts.
class Call {
 public:
  // COMMAND must outlive the call.
  Call(const SimpleCommand& command, const Surroundings& around);

  const Words& words() const { return command_.words; }
  const Program& program() const { return program_; }
  const ProgramArguments& arguments() const { return arguments_; }
  const Context& context() const { return context_; }
  const Surroundings& surroundings() const { return around_; }
  // As written, made absolute if it has a directory; empty if that cannot be known.
  const std::string& program_path() const { return program_path_; }
  // Whether its name can be taken at its word: not ./git, nor git under a changed PATH.
  bool is_genuine() const { return is_system_program_ && !context_.hijacked; }

  const std::vector<const Hazard*>& hazards() const { return hazards_; }
  std::vector<InnerCommand>& inner_commands() { return inner_; }

  // For the inspectors of single programs.
  void note(const Hazard& hazard);
  void use(Role role, const Word& word);
  void run(Words words, std::size_t start = 0);

 private:
  void examine_program();
  bool only_asks_for_help(const Hazard& otherwise) const;
  void use_options();
  void use_operands(std::string_view roles);
  void use_rest(Role role, std::span<const Word> rest, std::size_t start);
  void assign(const Assignment& assignment);
  void run_script(const Word& text);
  Context inner_context() const;

  const SimpleCommand& command_;
  const Surroundings& around_;
  Context context_;
  Program program_;
  ProgramArguments arguments_;
  std::string program_path_;
  bool is_system_program_ = false;
  std::vector<Assignment> passed_on_;
  std::vector<const Hazard*> hazards_;
  std::vector<InnerCommand> inner_;
};

}  // namespace sbx::judging
