#include "core/base/path.hpp"
#include "policy/risk/arguments.hpp"
#include "policy/risk/word_list.hpp"

namespace sbx::judging {
namespace {

bool fits_a_choice(std::string_view choices, const Word& word) {
  return any_item(choices, '|', [&](std::string_view choice) { return glob_matches(choice, word.text()); });
}

// After a subcommand, a term means that one's options: the -C of `git -C x branch` copies no branch.
bool has_option_choice(const ProgramArguments& arguments, std::string_view choices,
                       std::size_t operands_met) {
  const bool skips_globals = operands_met > 0 && (arguments.traits & Syntax::globals_first) != 0;
  return any_item(choices, '|', [&](std::string_view value) {
    const std::string_view name = take_item(value, '=');
    return std::any_of(arguments.options.begin(), arguments.options.end(), [&](const GivenOption& option) {
      return !(skips_globals && option.operands_before == 0) && option.is(name) &&
             (value.empty() || (option.value && glob_matches(value, option.value->text())));
    });
  });
}

bool holds_from(const ProgramArguments& arguments, std::string_view terms, std::size_t next) {
  const std::vector<const Word*>& operands = arguments.operands;
  while (!terms.empty()) {
    const std::string_view term = take_item(terms);
    if (term == "...") {
      for (; next < operands.size(); ++next) {
        if (holds_from(arguments, terms, next)) return true;
      }
      return false;
    }
    bool holds = false;
    if (term == "$") {
      holds = next == operands.size();
    } else if (term == "--") {
      holds = arguments.has_separator;
    } else if (term.starts_with('-')) {
      holds = has_option_choice(arguments, term, next);
    } else if (term.starts_with("!-")) {
      holds = !has_option_choice(arguments, term.substr(1), next);
    } else if (term.starts_with('!')) {
      holds = std::none_of(operands.begin() + static_cast<std::ptrdiff_t>(next), operands.end(),
                           [term](const Word* operand) { return fits_a_choice(term.substr(1), *operand); });
    } else if (term.starts_with('&')) {
      holds = next < operands.size() &&
              std::all_of(operands.begin() + static_cast<std::ptrdiff_t>(next), operands.end(),
                          [term](const Word* operand) { return fits_a_choice(term.substr(1), *operand); });
    } else {
      holds = next < operands.size() && fits_a_choice(term, *operands[next++]);
    }
    if (!holds) return false;
  }
  return true;
}

}  // namespace

bool ProgramArguments::meet(std::string_view condition) const { return holds_from(*this, condition, 0); }

}  // namespace sbx::judging
