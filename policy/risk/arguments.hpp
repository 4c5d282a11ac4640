#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/risk/program.hpp"
#include "policy/risk/role.hpp"
#include "policy/risk/word.hpp"

namespace sbx::judging {

struct GivenOption {
  std::string spellings;  // all that are known: "-f|--force"
  std::optional<Word> value;
  Role role = Role::text;
  std::size_t operands_before = 0;

  // Whether it has one of the spellings in NAMES, "-f|--force".
  bool is(std::string_view names) const;
};

// A command's words, read as its program would read them.
struct ProgramArguments {
  std::vector<GivenOption> options;
  std::vector<const Word*> operands;  // point into the words; subcommands come first
  const Syntax* syntax = nullptr;     // of the deepest subcommand that has one; never null after reading
  std::size_t subcommands = 0;        // how many operands that syntax accounts for
  unsigned traits = 0;
  bool has_separator = false;  // "--"

  bool has(std::string_view names) const { return find(names) != nullptr; }
  // The last one given.
  const GivenOption* find(std::string_view names) const;
  // Empty if there is none.
  std::string_view operand(std::size_t index) const;
  // Whether a rule's condition (rule.hpp) holds.
  bool meet(std::string_view condition) const;
};

// WORDS starts with the program.
ProgramArguments read_arguments(const Program& program, const Words& words);

// The role of operand INDEX of COUNT, by a list such as "text read* write".
Role role_of_operand(std::string_view roles, std::size_t index, std::size_t count);

}  // namespace sbx::judging
