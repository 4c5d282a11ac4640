// Quoted text that bash takes for code all the same: subscripts, and prompts.
#include "policy/risk/assessment.hpp"
#include "policy/risk/script/walker.hpp"
#include "policy/risk/word_list.hpp"

namespace sbx::judging {
namespace {

constexpr Hazard evaluated_text{"shell.evaluated-text", Risk::high,
                                "makes bash run code that is written as data"};

}  // namespace

// A here-document is expanded in much the same way, so the commands in the text meet the patterns too.
void Walker::walk_evaluated(const Word& text) {
  locate(command_range_, true);
  assessment_.add_opaque(evaluated_text, describe_words({&text, 1}));
  if (!holds_substitution(text)) return;
  const Word script = Word(": <<END_OF_TEXT\n").append(text).append("\nEND_OF_TEXT\n");
  walk_inner({{}, {script}, context_}, Shell::same);
}

void Walker::walk_test(const shell::Command& command) {
  const auto is_one_of = [&command](std::size_t index, std::string_view operators) {
    return index < command.words.size() &&
           has_item(operators, shell::literal_text(command.words[index]).value_or("?"));
  };
  constexpr std::string_view comparisons = "-eq -ne -lt -le -gt -ge";
  for (std::size_t i = 0; i < command.words.size(); ++i) {
    const bool is_number = is_one_of(i + 1, comparisons) || (i > 0 && is_one_of(i - 1, comparisons));
    const bool is_name = i > 0 && is_one_of(i - 1, "-v");
    for (const Word& value : expander_.values(command.words[i])) {
      if (is_number) expander_.calculate(value);
      if (is_name) expander_.search_name(value);
    }
  }
}

// What an integer variable is given is arithmetic.
void Walker::store(std::string_view name, Values values) {
  if (scope_.has(cat(state::integer_prefix, name)) ||
      has_item("RANDOM SRANDOM OPTIND HISTCMD SECONDS", name)) {
    for (const Word& value : values) expander_.search_arithmetic(value);
  }
  scope_.assign(name, std::move(values));
}

}  // namespace sbx::judging
