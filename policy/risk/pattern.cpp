#include "policy/risk/pattern.hpp"

#include "core/base/path.hpp"
#include "core/base/text.hpp"

namespace sbx::judging {
namespace {

// Removes the first word from PATTERN and returns it without its quotes.
std::string take_pattern_word(std::string_view& pattern) {
  std::string word;
  char quote = 0;
  for (pattern = trim(pattern); !pattern.empty(); pattern.remove_prefix(1)) {
    const char c = pattern[0];
    if (quote == 0 && (c == ' ' || c == '\t')) break;
    if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '\'' || c == '"')) {
      quote = c;
    } else {
      word += c;
    }
  }
  pattern = trim(pattern);
  return word;
}

bool text_fits(std::string_view wanted, std::string_view text) {
  return wanted == text || glob_matches(wanted, text);
}

// "~/x" is also met by the path that it stands for, and "/x" by any way to write it.
bool word_fits(const Word& wanted, const Word& word, const Call& call) {
  if (text_fits(wanted.text(), word.text())) return true;
  if (!wanted.text().starts_with('/') && !wanted.has(Piece::home)) return false;
  const auto wanted_path = path_of(wanted, call.context(), call.surroundings());
  const auto path = path_of(word, call.context(), call.surroundings());
  return wanted_path && path && *wanted_path == *path;
}

// "data" is also met by ./data and data/, and from another directory by the way to the workspace's.
bool spelling_fits(const Word& wanted, const Word& word, const Call& call) {
  if (word_fits(wanted, word, call)) return true;
  if (!mentions(wanted.text(), "/") && !mentions(word.text(), "/")) return false;
  const Surroundings& around = call.surroundings();
  const Context here{call.context().directory.value_or("/?")};
  const auto path = path_of(word, here, around);
  const auto is_from = [&](const Context& start) {
    const auto wanted_path = path_of(wanted, start, around);
    return wanted_path && text_fits(*wanted_path, *path);
  };
  return path && (is_from(here) || (!around.place.workspace.empty() && is_from({around.place.workspace})));
}

// What a wrapper starts is a program too, and goes by its base name.
bool starts_program(const Call& call, const Word& wanted) {
  return std::ranges::any_of(call.inner_commands(), [&wanted](const InnerCommand& inner) {
    return !inner.shell && text_fits(base_name(wanted.text()), base_name(inner.command.words[0].text())) &&
           !wanted.text().ends_with('*');
  });
}

bool has_operand(const Call& call, const Word& wanted) {
  const std::vector<const Word*>& operands = call.arguments().operands;
  return starts_program(call, wanted) ||
         std::any_of(operands.begin(), operands.end(), [&](const Word* operand) {
           return spelling_fits(wanted, *operand, call) ||
                  are_synonyms(call.program().name, wanted.text(), operand->text());
         });
}

bool has_value(const Call& call, const Word& wanted) {
  const std::vector<GivenOption>& options = call.arguments().options;
  return std::any_of(options.begin(), options.end(), [&](const GivenOption& option) {
    return option.value && spelling_fits(wanted, *option.value, call);
  });
}

bool has_option(const Call& call, const GivenOption& wanted) {
  const ProgramArguments& arguments = call.arguments();
  if (call.program().name == "git" && wanted.is("--force") && arguments.meet("push ... +*")) return true;
  if (call.program().name == "git" && wanted.is("--delete") && arguments.meet("push ... :?*")) return true;
  return std::any_of(arguments.options.begin(), arguments.options.end(), [&](const GivenOption& option) {
    if (!option.is(wanted.spellings) && !glob_matches(wanted.spellings, option.spellings)) return false;
    if (!wanted.value) return true;
    // The value of an option that no table knows is read as an operand.
    return option.value ? spelling_fits(*wanted.value, *option.value, call)
                        : has_operand(call, *wanted.value);
  });
}

bool has_all_as_read(const Call& call, const Words& pattern) {
  const ProgramArguments wanted = read_arguments(call.program(), pattern);
  // Such as --force=false, which reading drops: it must not leave a pattern that every call meets.
  if (wanted.options.empty() && wanted.operands.empty()) return false;
  const auto has_word = [&](const Word* word) {
    // `git commit -m push` does not push.
    const bool is_subcommand = (wanted.traits & Syntax::verbs) != 0 && word == wanted.operands[0];
    return has_operand(call, *word) || (!is_subcommand && has_value(call, *word));
  };
  return std::all_of(wanted.operands.begin(), wanted.operands.end(), has_word) &&
         std::all_of(wanted.options.begin(), wanted.options.end(),
                     [&](const GivenOption& option) { return has_option(call, option); });
}

bool starts_as_written(const Call& call, const Words& pattern) {
  return pattern.size() <= call.words().size() &&
         std::equal(pattern.begin() + 1, pattern.end(), call.words().begin() + 1,
                    [](const Word& a, const Word& b) { return a.text() == b.text(); });
}

bool is_allowed_program(const std::string& wanted, const Call& call) {
  if (call.context().hijacked) return false;
  if (!mentions(wanted, "/")) return call.is_genuine() && text_fits(wanted, base_name(call.program_path()));
  // A relative path names a file of the project, wherever the command has moved to since.
  const Surroundings& around = call.surroundings();
  const auto is_from = [&](const std::string& directory) {
    const auto path = path_of(Word::from_argument(wanted), {directory}, around);
    return !directory.empty() && path && text_fits(*path, call.program_path());
  };
  return is_from(around.place.workspace) || is_from(around.place.directory);
}

Words words_of_pattern(std::string_view pattern) {
  Words words{Word(take_pattern_word(pattern))};
  while (!pattern.empty()) words.push_back(Word::from_argument(take_pattern_word(pattern)));
  return words;
}

// Returns whether WORDS ended in a lone star.
bool drop_last_star(Words& words) {
  const bool has_star = words.size() > 1 && words.back().text() == "*";
  if (has_star) words.pop_back();
  return has_star;
}

bool matches_loosely(std::string_view pattern, const Call& call) {
  if (call.words().empty()) return false;
  std::string_view rest = pattern;
  const std::string program = take_pattern_word(rest);
  const std::string_view name = base_name(program);
  if (name != call.program().name && !text_fits(name, base_name(call.words()[0].text()))) return false;

  Words words = words_of_pattern(pattern);
  drop_last_star(words);
  return starts_as_written(call, words) || has_all_as_read(call, words);
}

// A bare name stands for the system's program or, if sbx knows none of that name, for a file of the project.
bool is_named_program(std::string_view wanted, const Call& call) {
  if (mentions(wanted, "/") && is_allowed_program(std::string(wanted), call)) return true;
  if (call.is_genuine()) return is_system_program(wanted);
  const std::string& workspace = call.surroundings().place.workspace;
  return !mentions(wanted, "/") && !call.context().hijacked && !call.program().is_known() &&
         !workspace.empty() && is_within(call.program_path(), workspace);
}

// A wildcard names nothing that is unknown, or that climbs out of its directory.
bool names_word(const Word& wanted, const Word& word, const Call& call) {
  if (wanted.text() == word.text() || are_synonyms(call.program().name, wanted.text(), word.text()))
    return true;
  return word.is_known() && !mentions(word.text(), "..") && spelling_fits(wanted, word, call);
}

// In any order among themselves, but ahead of all others, and with the same subcommand.
bool operands_lead(const ProgramArguments& wanted, const Call& call) {
  const std::vector<const Word*>& operands = call.arguments().operands;
  if (wanted.operands.size() > operands.size()) return false;
  return std::ranges::all_of(wanted.operands, [&](const Word* word) {
    const bool is_subcommand = (wanted.traits & Syntax::verbs) != 0 && word == wanted.operands[0];
    return std::ranges::any_of(std::span(operands).first(is_subcommand ? 1 : wanted.operands.size()),
                               [&](const Word* operand) { return names_word(*word, *operand, call); });
  });
}

// The call without the operands and the options' values that IS_NAMED rejects; nothing if it rejects none.
template <typename Test>
std::optional<Words> named_part(const Call& call, const Test& is_named) {
  const ProgramArguments& arguments = call.arguments();
  Words words{call.words()[0]};
  bool is_whole = true;
  auto option = arguments.options.begin();
  for (std::size_t i = 0; i <= arguments.operands.size(); ++i) {
    for (; option != arguments.options.end() && option->operands_before == i; ++option) {
      if (option->value && !is_named(*option->value)) {
        is_whole = false;
        continue;
      }
      const std::string_view name =
          std::string_view(option->spellings).substr(option->spellings.rfind('|') + 1);
      words.emplace_back(name);
      if (option->value) words.back().append(name.size() > 2 ? "=" : "").append(*option->value);
    }
    if (i == arguments.operands.size()) break;
    if (is_named(*arguments.operands[i])) {
      words.push_back(*arguments.operands[i]);
    } else {
      is_whole = false;
    }
  }
  return is_whole ? std::nullopt : std::optional(std::move(words));
}

}  // namespace

bool matches_everything(std::string_view pattern) { return trim(pattern) == "*"; }

Matcher::Matcher(const Call& call) : call_(call) {
  if (call.interpreted().empty()) return;
  script_.words = call.interpreted();
  script_.context.directory = call.context().directory;
  script_call_.emplace(script_, call.surroundings());
}

bool Matcher::operator()(std::string_view pattern) const {
  return matches_loosely(pattern, call_) || (script_call_ && matches_loosely(pattern, *script_call_));
}

std::vector<std::string_view> hazards_named_by(std::string_view pattern, const Call& call) {
  Words words = words_of_pattern(pattern);
  const bool names_all = drop_last_star(words);
  if (!matches_loosely(pattern, call) || !is_named_program(words[0].text(), call)) return {};
  const ProgramArguments wanted = read_arguments(call.program(), words);
  if (!operands_lead(wanted, call)) return {};

  const auto is_named = [&](const Word& word) {
    const auto as_operand = [&](const Word* operand) { return names_word(*operand, word, call); };
    const auto as_value = [&](const GivenOption& option) {
      return option.value && as_operand(&*option.value);
    };
    return names_all || std::ranges::any_of(wanted.operands, as_operand) ||
           std::ranges::any_of(wanted.options, as_value);
  };
  const std::optional<Words> part = named_part(call, is_named);
  const SimpleCommand named{{}, part.value_or(call.words()), call.context()};
  std::vector<std::string_view> ids;
  const Call named_call(named, call.surroundings());
  for (const Hazard* hazard : named_call.hazards()) ids.push_back(hazard->id);
  // A pattern without operands is about the program, whatever ordinary files it works on.
  const bool is_general = wanted.operands.size() <= wanted.subcommands;
  for (const auto& [hazard, path] : call.accesses()) {
    if (is_general && hazard->level <= Risk::medium) {
      if (!contains(ids, hazard->id)) ids.push_back(hazard->id);
    } else if (part && !is_named(path)) {
      std::erase(ids, hazard->id);
    }
  }
  return ids;
}

std::size_t matched_prefix(std::string_view pattern, const Call& call) {
  const Words& words = call.words();
  if (words.empty() || !is_allowed_program(take_pattern_word(pattern), call)) return 0;
  std::size_t count = 1;
  for (; !pattern.empty() && pattern != "*"; ++count) {
    const Word wanted = Word::from_argument(take_pattern_word(pattern));
    if (count == words.size() || !words[count].is_known() || !word_fits(wanted, words[count], call)) return 0;
  }
  return count;
}

}  // namespace sbx::judging
