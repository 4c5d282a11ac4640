#include "policy/config/command_patterns.hpp"

#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/redact/redactor.hpp"
#include "policy/config/statements.hpp"
#include "policy/risk/pattern_text.hpp"
#include "policy/risk/word_list.hpp"

namespace sbx::config {

namespace {

struct PatternFault {
  std::string_view problem;
  std::string_view cure;
};

constexpr PatternFault joins_commands{
    "joins commands in another way than a pipe from one into another",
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
  if (contains(std::string_view(";&\n"), rest[0])) return &joins_commands;
  if (rest[0] == '<' || rest[0] == '>') return &redirects;
  return rest[0] == '`' || rest.starts_with("$(") ? &substitutes : nullptr;
}

const PatternFault* fault_in(std::string_view pattern) {
  if (pattern.empty()) return &joins_commands;
  const std::size_t name_end = pattern.find_first_of("=/ \t'\"");
  if (name_end != std::string_view::npos && pattern[name_end] == '=') return &assigns;
  std::size_t at = 0;
  for (; (at = judging::find_unquoted(pattern, ";&\n<>`$", at)) < pattern.size(); ++at) {
    if (const PatternFault* fault = fault_at(pattern.substr(at))) return fault;
  }
  return at == pattern.size() ? nullptr : &leaves_quote_open;
}

// The faults from here on are only warned of, since policies that have them have always loaded.
constexpr PatternFault names_tool{
    "it names a tool of an agent, and no program",
    R"x(write a program and its words, as in "git push" or "Bash(git push:*)")x"};
constexpr PatternFault is_regex{"it is read as words with wildcards, and not as a regular expression",
                                "write * for any text, and a last word $ for the end"};
constexpr PatternFault names_keyword{"it starts with a keyword of the shell, and only commands are matched",
                                     "name the command inside"};
constexpr PatternFault names_no_program{"its first word is no program's name",
                                        "write one program, and then its words with spaces between"};
constexpr PatternFault has_braces{"the shell expands {a,b} before a command is matched",
                                  "write a pattern for each"};
constexpr PatternFault has_comment{"a comment is not among a command's words", "leave it out"};
constexpr PatternFault ends_early{"words follow the $ that ends it", "make $ the last word, or quote it"};
constexpr PatternFault is_typeset{"it has a typographic dash or quote", "type - or ' in its place"};

const PatternFault* fault_in_program(std::string_view program) {
  if (program == "Bash" || (mentions(program, "(") && program[0] != '(')) return &names_tool;
  if (judging::has_item(
          "if then elif else fi for select while until do done case esac function coproc [[ ! {", program)) {
    return &names_keyword;
  }
  const std::string_view name = base_name(program);
  if (program.starts_with('^') || (name.size() > 2 && name.ends_with(".+"))) return &is_regex;
  const bool is_name = !name.empty() && !program.starts_with('-') && !program.starts_with('!') &&
                       !program.ends_with('/') && name.find_first_of(" ,:()") == std::string_view::npos;
  return is_name || name == ":" ? nullptr : &names_no_program;
}

// WORD is as written, for quotes make any text a word that a command may have.
const PatternFault* fault_in_word(std::string_view word) {
  if (word.find_first_of("'\"") != std::string_view::npos) return nullptr;
  if (word == "$") return &ends_early;
  if (word.starts_with('#')) return &has_comment;
  if (mentions(word, "\\s") || mentions(word, "\\b") || (word.ends_with('$') && !word.ends_with("$$")))
    return &is_regex;
  if (mentions(word, "{") && expand_braces(word).size() != 1) return &has_braces;
  const auto starts_it = [word](std::string_view mark) { return word.starts_with(mark); };
  return judging::any_item("\u2013 \u2014 \u2018 \u201C", ' ', starts_it) ? &is_typeset : nullptr;
}

const PatternFault* reason_never_to_match(std::string_view stage) {
  judging::take_end_mark(stage);
  const std::string text = judging::as_agents_read(stage).value_or(std::string(stage));
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view before = rest;
    const std::string word = judging::take_pattern_word(rest);
    const PatternFault* fault = fault_in_word(trim(before.substr(0, before.size() - rest.size())));
    if (fault == nullptr && before.size() == text.size()) fault = fault_in_program(word);
    if (fault != nullptr) return fault;
  }
  return nullptr;
}

bool starts_with_words(std::string_view pattern, std::string_view words) {
  if (words.ends_with(" *")) words = trim(words.substr(0, words.size() - 1));
  return cat(pattern, ' ').starts_with(cat(words, ' '));
}

}  // namespace

// The pattern is not shown, for it may hold a token.
std::string read_command_pattern(const Key& key, const Value& pattern) {
  for (const std::string_view stage : judging::stages_of(pattern.text)) {
    if (const PatternFault* fault = fault_in(stage)) {
      throw error_at(pattern.origin, cat("a pattern of ", key.name, ' ', fault->problem),
                     std::string(fault->cure));
    }
  }
  constexpr std::string_view opening = "Bash(";
  const std::string_view text = trim(pattern.text);
  if (!text.starts_with(opening) || !text.ends_with(')')) return pattern.text;
  const std::string_view inside = trim(text.substr(opening.size(), text.size() - opening.size() - 1));
  if (inside.empty()) return pattern.text;
  // To an agent, a rule that does not end in a star is the whole command.
  std::string closed;
  for (std::string_view stage : judging::stages_of(inside)) {
    judging::take_end_mark(stage);
    closed += cat(closed.empty() ? "" : " | ", stage, stage.ends_with('*') ? "" : " $");
  }
  return closed;
}

bool command_pattern_covers(std::string_view outer, std::string_view inner) {
  outer = trim(outer);
  inner = trim(inner);
  if (outer == "*" || outer == inner) return true;
  if (judging::is_pipeline(outer) || judging::is_pipeline(inner) || judging::take_end_mark(outer))
    return false;
  // After more words than the program, :* is a glob as well.
  const std::string allowed =
      (mentions(inner, " ") ? std::nullopt : judging::as_agents_read(inner)).value_or(std::string(inner));
  const std::optional<std::string> prefix = judging::as_agents_read(outer);
  return starts_with_words(allowed, outer) || (prefix && starts_with_words(allowed, *prefix));
}

Strings idle_pattern_warnings(const Policy& policy, const Caller& caller) {
  Strings warnings;
  const auto check = [&warnings](const std::string& pattern, const Origin& origin) {
    for (const std::string_view stage : judging::stages_of(pattern)) {
      const PatternFault* fault = reason_never_to_match(stage);
      if (fault == nullptr) continue;
      warnings.push_back(cat("the pattern ", toml_string(pattern), " (", origin.describe(),
                             ") can never match: ", fault->problem, "; ", fault->cure));
      return;
    }
  };
  for (const SettingList* patterns : {&policy.commands.deny, &policy.commands.ask, &policy.commands.allow}) {
    for (const auto& [pattern, origin] : *patterns) check(pattern, origin);
  }
  for (const RiskRule& rule : policy.risk.rules) check(rule.match, rule.origin);
  if (warnings.empty()) return warnings;
  // A pattern may hold a token.
  const Redactor redactor(caller.environment, policy.audit.redact);
  for (std::string& warning : warnings) warning = redactor.text(warning).bytes();
  return warnings;
}

}  // namespace sbx::config
