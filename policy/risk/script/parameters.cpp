// ${name}, with its subscripts and operations.

#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "policy/risk/script/expander.hpp"
#include "policy/risk/script/number.hpp"
#include "policy/risk/word_list.hpp"

namespace sbx::judging {
namespace {

// Something made from VALUE, in a way that is not followed.
Word derived_from(const Word& value, std::string_view name) {
  return Word(cat("${", name, "...}"), value.has(Piece::fetched) ? Piece::fetched : Piece::unknown);
}

// ${value#pattern} and its kin.
Word trimmed(const Word& value, std::string_view operation, std::string_view pattern) {
  const std::string_view text = value.text();
  for (std::size_t step = 0; step <= text.size(); ++step) {
    const std::size_t length = operation.size() == 2 ? text.size() - step : step;
    if (operation[0] == '#' && glob_matches(pattern, text.substr(0, length))) return value.slice(length);
    if (operation[0] == '%' && glob_matches(pattern, text.substr(text.size() - length))) {
      return value.slice(0, text.size() - length);
    }
  }
  return value;
}

Word edited(const Word& value, const shell::Part& part, const Words& operands) {
  constexpr std::size_t longest = 256;
  const auto is_plain = [](const Word& word) { return word.is_known() && word.text().size() < longest; };
  const std::string_view operation = part.operation;
  if (operation.starts_with(',') && value.is_known() && to_lower(value.text()) == value.text()) return value;
  if (operands.empty() || !std::all_of(operands.begin(), operands.end(), is_plain) ||
      value.has(Piece::unknown) || value.has(Piece::fetched) || value.text().size() >= longest) {
    return derived_from(value, part.text);
  }
  const std::string_view pattern = operands[0].text();
  if (has_item("# ## % %%", operation)) {
    const Word rest = trimmed(value, operation, pattern);
    // What is left of a name that a wildcard found is some name, not the wildcard.
    const bool was_found = value.has(Piece::glob) || value.has(Piece::listed);
    if (was_found && rest.text().empty()) return Word("{}", Piece::listed);
    return was_found && pattern != "/" ? rest.replacing("*", Word("{}", Piece::listed)) : rest;
  }
  const std::size_t first = value.text().find(pattern);
  const bool once = first == std::string_view::npos || first == value.text().rfind(pattern);
  if (!has_wildcard(pattern) && (operation == "//" || (operation == "/" && once))) {
    return value.replacing(pattern, operands.size() > 1 ? operands[1] : Word());
  }
  return derived_from(value, part.text);
}

}  // namespace

// The values before any operation.
Values Expander::elements(const shell::Part& part) {
  const std::optional<std::size_t> position = number_in<std::size_t>(part.text);
  const bool is_argument = (position && *position > 0) || part.text == "@" || part.text == "*";
  std::string subscript = is_argument ? (position ? std::to_string(*position - 1) : part.text) : "0";
  if (part.index) {
    const Values subscripts = values(*part.index);
    for (const Word& choice : subscripts) search_arithmetic(choice);
    subscript = subscripts.size() == 1 ? subscripts[0].text() : "?";
  }
  const std::optional<std::size_t> index = number_in<std::size_t>(subscript);
  Values result;
  for (const Word& value : scope_.get(is_argument ? state::arguments : std::string_view(part.text))) {
    if (subscript == "@" || (index == 0 && !value.has(Piece::gap))) {
      add_values(result, {value});
    } else if (subscript == "*") {
      add_values(result, {value.remarked(Piece::gap, Piece::literal)});
    } else if (const Words all = elements_of(value); !index) {
      add_values(result, all);
    } else {
      add_values(result, {*index < all.size() ? all[*index] : derived_from(value, part.text)});
    }
  }
  return result;
}

// ${name:-word} and its kin.
Values Expander::with_default(const shell::Part& part, const Values& values, bool splitting) {
  const char operation = part.operation.back();
  const Values other = part.words.empty() ? Values(1) : expand(part.words[0], splitting);
  Values result;
  for (const Word& value : values) {
    const bool may_be_set = !value.text().empty() || part.operation.size() == 1;
    const bool may_be_unset = value.text().empty() || value.piece_at(0) >= Piece::unknown;
    const Word own = splitting && !part.quoted ? split(value) : value;
    if (may_be_set) add_values(result, operation == '+' ? other : Values{own});
    if (may_be_unset && operation != '?') add_values(result, operation == '+' ? Values(1) : other);
  }
  // The script stops here; what follows is judged all the same.
  if (result.empty()) result.push_back(unknown_value(part.text));
  if (operation == '=') scope_.assign(part.text, result);
  return result;
}

Values Expander::parameter(const shell::Part& part, bool splitting) {
  Values result = elements(part);
  if (part.prefix == '#') result = {Word("${#}", Piece::listed)};
  if (part.prefix == '!') {
    for (const Word& name : result) search_name(name);
    const bool names_one = result.size() == 1 && result[0].is_known() && !part.index;
    result = names_one ? scope_.get(result[0].text()) : Values{unknown_value(part.text)};
  }
  if (has_item(":- - := = :? ? :+ +", part.operation)) return with_default(part, result, splitting);

  Words operands;
  for (const shell::Word& word : part.words) {
    Values choices = values(word);
    if (part.operation == ":") {
      for (const Word& choice : choices) search_arithmetic(choice);
    }
    operands.push_back(choices.size() == 1 ? std::move(choices[0]) : unknown_value(part.text));
  }
  const bool is_prompt = part.operation == "@" && !operands.empty() && operands[0].text() == "P";
  for (Word& value : result) {
    // An escape in a prompt can spell a dollar sign.
    if (is_prompt && (!value.is_known() || value.text().find_first_of("$`\\") != std::string_view::npos))
      evaluate_(value);
    if (!part.operation.empty()) value = edited(value, part, operands);
    if (!budget_.spend(value.text().size())) return Values(1);
    if (splitting && !part.quoted) value = split(value);
  }
  return result;
}

}  // namespace sbx::judging
