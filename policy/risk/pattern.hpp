#pragma once

#include <string_view>

#include "policy/risk/call.hpp"

// The patterns of [commands] and [[risk.rule]]: a program and words, which may be quoted or hold wildcards.
namespace sbx::judging {

// Matches by the program's base name, and the words in any order and any known spelling.
// A file that the call interprets counts as a program too. A pipeline matches its last command.
class Matcher {
 public:
  explicit Matcher(const Call& call);
  Matcher(const Matcher&) = delete;
  Matcher& operator=(const Matcher&) = delete;

  bool operator()(std::string_view pattern) const;

 private:
  const Call& call_;
  SimpleCommand script_;
  std::optional<Call> script_call_;
};

// The hazards of CALL that PATTERN speaks of: none of a look-alike or of another subcommand, nor those that
// come from a word which it does not name.
std::vector<std::string_view> hazards_named_by(std::string_view pattern, const Call& call);

// How many of the call's words PATTERN spells out as their prefix; 0 if it does not, or for a look-alike.
std::size_t matched_prefix(std::string_view pattern, const Call& call);

// Whether PATTERN is "*".
bool matches_everything(std::string_view pattern);

}  // namespace sbx::judging
