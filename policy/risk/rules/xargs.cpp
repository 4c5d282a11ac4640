// xargs and parallel, which make commands of what they read.
#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "policy/risk/rules/areas.hpp"

namespace sbx::judging {

namespace {

// Beside at line ends, and at the delimiter that an option gives.
struct Splitting {
  bool at_blanks = false;
  bool has_quotes = false;
};

Words items_in_input(const Call& call, Splitting splitting) {
  const Word& input = call.context().input.value_or(Word());
  std::string separators = splitting.at_blanks ? " \t\n" : "\n";
  const GivenOption* delimiter = call.arguments().find("--delimiter");
  if (delimiter != nullptr && delimiter->value && delimiter->value->text().size() == 1)
    separators += delimiter->value->text();
  Words items(1);
  char quote = 0;
  for (std::size_t at = 0; at < input.text().size(); ++at) {
    const char c = input.text()[at];
    if (c == '\n' || (quote == 0 && contains(separators, c))) {
      quote = 0;
      if (!items.back().text().empty()) items.emplace_back();
    } else if (splitting.has_quotes && (quote == 0 ? c == '\'' || c == '"' : c == quote)) {
      quote = quote == 0 ? c : '\0';
    } else {
      items.back().append(input.text().substr(at, 1), input.piece_at(at));
    }
  }
  if (items.back().text().empty()) items.pop_back();
  return items;
}

// The names that a pipe brings, as far as they are known.
Words names_in_input(const Call& call, Splitting splitting) {
  const Word some_name("{}", Piece::listed);
  Words names = items_in_input(call, splitting);
  for (Word& name : names) {
    if (name.piece_at(0) == Piece::unknown) name = some_name;
  }
  names.erase(std::unique(names.begin(), names.end()), names.end());
  if (names.empty()) names.push_back(some_name);
  return names;
}

// `su -c`, `bash -ec`
bool takes_script(const Words& words) {
  const std::string_view last = words.back().text();
  const auto is_shell = [](const Word& word) { return word.text().ends_with("sh"); };
  return last == "-c" || (glob_matches("-[a-z]*c", last) && std::ranges::any_of(words, is_shell));
}

}  // namespace

void inspect_xargs(Call& call) {
  const ProgramArguments& arguments = call.arguments();
  if (arguments.operands.empty()) return;
  const GivenOption* option = arguments.find("-I|--replace");
  const bool is_raw = arguments.has("--null|--delimiter");
  Words names = names_in_input(call, {.at_blanks = option == nullptr && !is_raw, .has_quotes = !is_raw});
  const auto start = static_cast<std::size_t>(arguments.operands[0] - call.words().data());
  Words words(call.words().begin() + static_cast<std::ptrdiff_t>(start), call.words().end());
  if (option != nullptr) {
    // Each name makes a command, and an unknown one stands for those that are too many or too long.
    constexpr std::size_t longest = 256;
    const bool is_long = join_words(words).text().size() > 16 * longest;
    const std::size_t most_names = is_long ? 1 : 16;
    if (names.size() > most_names) {
      names.resize(most_names);
      names.back() = Word("{}", Piece::unknown);
    }
    for (Word& name : names) {
      if (name.text().size() > (is_long ? 2 : longest)) name = Word("{}", Piece::unknown);
      Words filled;
      for (const Word& word : words)
        filled.push_back(word.replacing(option->value ? option->value->text() : "{}", name));
      call.run(std::move(filled), start);
    }
  } else {
    // To a shell, a whole line is one script.
    if (takes_script(words) && call.context().input) {
      Word script;
      for (const Word& line : items_in_input(call, {.has_quotes = !is_raw})) script.append(line).append("\n");
      names = {script};
    }
    words.insert(words.end(), names.begin(), names.end());
    call.run(std::move(words), start);
  }
  for (InnerCommand& inner : call.inner_commands()) inner.command.context.input.reset();
}

// parallel COMMAND... ::: ARGUMENTS...
void inspect_parallel(Call& call) {
  const ProgramArguments& arguments = call.arguments();
  const GivenOption* own_separator = arguments.find("--arg-sep");
  const std::string_view separator =
      own_separator != nullptr && own_separator->value ? own_separator->value->text() : ":::";
  Words words;
  Words names;
  bool has_names = false;
  for (const Word* operand : arguments.operands) {
    if (operand->text().starts_with(separator)) {
      has_names = true;
    } else {
      (has_names ? names : words).push_back(*operand);
    }
  }
  const GivenOption* option = arguments.find("-I|--replace");
  const std::string_view placeholder = option != nullptr && option->value ? option->value->text() : "{}";
  const Word line = join_words(words);
  if (words.empty() || line.text() == placeholder) {
    for (const Word& command : names) call.run_script(command);
    if (!has_names) call.run_input();
    return;
  }
  if (!has_names) names = names_in_input(call, {.at_blanks = arguments.has("--colsep")});
  const Word all("\"$@\"");
  Word script = line.replacing(placeholder, all).replacing("{1}", all);
  if (script == line) script.append(" ").append(all);
  // A job may get one name, as a shell's -c does, or one from each list.
  constexpr std::size_t most_jobs = 16;
  if (names.size() > 1 && names.size() <= most_jobs) {
    for (const Word& name : names) call.run_script(script, Words{Word("parallel"), name});
  }
  names.insert(names.begin(), Word("parallel"));
  call.run_script(script, names);
}

}  // namespace sbx::judging
