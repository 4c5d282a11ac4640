#include "policy/risk/pattern.hpp"

#include "core/base/glob.hpp"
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

bool has_operand(const Call& call, const Word& wanted) {
  const std::vector<const Word*>& operands = call.arguments().operands;
  return std::any_of(operands.begin(), operands.end(), [&](const Word* operand) {
    return word_fits(wanted, *operand, call) ||
           are_synonyms(call.program().name, wanted.text(), operand->text());
  });
}

bool has_value(const Call& call, const Word& wanted) {
  const std::vector<GivenOption>& options = call.arguments().options;
  return std::any_of(options.begin(), options.end(), [&](const GivenOption& option) {
    return option.value && word_fits(wanted, *option.value, call);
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
    return option.value ? word_fits(*wanted.value, *option.value, call) : has_operand(call, *wanted.value);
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

}  // namespace

bool matches_everything(std::string_view pattern) { return trim(pattern) == "*"; }

bool matches_loosely(std::string_view pattern, const Call& call) {
  if (call.words().empty()) return false;
  const std::string program = take_pattern_word(pattern);
  const std::string_view name = base_name(program);
  if (name != call.program().name && !text_fits(name, base_name(call.words()[0].text()))) return false;

  Words words{Word(program)};
  while (!pattern.empty()) words.push_back(Word::from_argument(take_pattern_word(pattern)));
  if (words.size() > 1 && words.back().text() == "*") words.pop_back();
  return starts_as_written(call, words) || has_all_as_read(call, words);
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
