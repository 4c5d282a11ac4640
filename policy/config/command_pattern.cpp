#include "policy/config/command_pattern.hpp"

#include "policy/config/statements.hpp"

namespace sbx::config {
namespace {

struct PatternFault {
  std::string_view problem;
  std::string_view cure;
};

constexpr PatternFault joins_commands{
    "joins commands, but a pattern is held against one command at a time",
    "write a pattern for each command, or quote the | ; or & if it is part of a word"};
constexpr PatternFault redirects{"has a redirection, which is not among a command's words",
                                 "leave it out, or quote the < or > if it is part of a word"};
constexpr PatternFault substitutes{"has a substitution, which is judged as a command of its own",
                                   "write * in its place, and a pattern for the command inside"};
constexpr PatternFault assigns{"starts with a variable, which is not among a command's words",
                               "start it with the program"};
constexpr PatternFault leaves_quote_open{"has a quote that is not closed",
                                         "close it, or put it inside quotes of the other kind"};

const PatternFault* fault_at(std::string_view rest) {
  if (contains(std::string_view("|;&\n"), rest[0])) return &joins_commands;
  if (rest[0] == '<' || rest[0] == '>') return &redirects;
  return rest[0] == '`' || rest.starts_with("$(") ? &substitutes : nullptr;
}

const PatternFault* fault_in(std::string_view pattern) {
  const std::size_t name_end = pattern.find_first_of("=/ \t'\"");
  if (name_end != std::string_view::npos && pattern[name_end] == '=') return &assigns;
  char quote = 0;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const char c = pattern[at];
    if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '\'' || c == '"') {
      quote = c;
    } else if (const PatternFault* fault = fault_at(pattern.substr(at));
               fault != nullptr && (at == 0 || pattern[at - 1] != '\\')) {
      return fault;
    }
  }
  return quote == 0 ? nullptr : &leaves_quote_open;
}

}  // namespace

// The pattern is not shown, for it may hold a token.
void check_command_pattern(const Key& key, const Value& pattern) {
  if (const PatternFault* fault = fault_in(trim(pattern.text))) {
    throw error_at(pattern.origin, cat("a pattern of ", key.name, ' ', fault->problem),
                   std::string(fault->cure));
  }
}

}  // namespace sbx::config
