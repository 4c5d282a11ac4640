#pragma once

#include <span>
#include <vector>

#include "policy/risk/arguments.hpp"
#include "policy/risk/simple_command.hpp"
#include "policy/risk/zone.hpp"

namespace sbx::judging {

// Which shell runs a script: a new one, the one that has the command, or that one at a later time.
enum class Shell { child, same, later };

// What a wrapper starts: an argv, or shell text followed by its $0 and its arguments.
struct InnerCommand {
  SimpleCommand command;
  std::optional<Shell> shell;  // set for shell text
  std::size_t start = 0;       // where its program stands among the wrapper's words; 0 if it is not there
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
  const std::vector<InnerCommand>& inner_commands() const { return inner_; }
  // The hazards that come from what is done to a path, each with that path.
  const std::vector<std::pair<const Hazard*, Word>>& accesses() const { return accesses_; }
  // The file that it interprets, and that file's arguments; empty if there is none.
  const Words& interpreted() const { return interpreted_; }

  // For the inspectors of single programs.
  void note(const Hazard& hazard);
  void use(Role role, const Word& word);
  // A path on another machine, where a relative one starts at the home.
  void use_remote(Role role, const Word& path);
  void run(Words words, std::size_t start = 0);
  void run_script(const Word& text, std::span<const Word> arguments = {});
  // Runs the input as shell text, if there is any.
  bool run_input();
  // What the script has put into FILE; null if nothing.
  const Word* content_of(const Word& file) const;

 private:
  void examine_program();
  bool only_asks_for_help(const Hazard& otherwise) const;
  void examine_program_file();
  void use_options();
  void use_operands(std::string_view roles);
  void use_rest(Role role, std::span<const Word> rest, std::size_t start);
  void use_path(Role role, const Word& path);
  void assign(const Assignment& assignment);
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
  std::vector<std::pair<const Hazard*, Word>> accesses_;
  Words interpreted_;
  std::vector<InnerCommand> inner_;
};

}  // namespace sbx::judging
