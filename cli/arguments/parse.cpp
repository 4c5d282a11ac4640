#include "cli/arguments/parse.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <charconv>

#include "core/base/error.hpp"
#include "core/base/escape.hpp"

namespace sbx {
namespace {

std::string help_hint(const Command& command) { return cat("see `sbx ", command.name, " --help`"); }

Error unknown_option(const Command& command, const std::vector<Option>& options, std::string_view word) {
  Strings names;
  for (const Option& option : options) names.push_back(cat("--", option.name));
  const std::string_view name = word.substr(0, word.find('='));
  const std::optional<std::string> nearest = nearest_spelling(name, names);
  return Error(cat("unknown option ", name),
               nearest ? cat("did you mean ", *nearest, '?') : help_hint(command));
}

// CLI11 reads lists, quotes and signs of its own into a value, and takes the next word for an empty one. A
// last byte that no argument can hold keeps it from all that.
constexpr char end_mark = '\0';

std::string marked(const std::string& word) {
  return word.starts_with('-') && !mentions(word, "=") ? word : word + end_mark;
}

std::string unmarked(const std::string& word) { return word.substr(0, word.find(end_mark)); }

// Declaring all of run's options would take a twentieth of its time.
bool may_be_given(const Option& option, const Strings& words) {
  return std::ranges::any_of(words, [&option](std::string_view word) {
    return word.starts_with("--") ? word.substr(2).starts_with(option.name)
                                  : word.starts_with('-') && contains(word, option.letter);
  });
}

Strings values_given(const Command& command, const Option& option, const Strings& results) {
  Strings values;
  for (const std::string& result : results) {
    if (option.value.empty() && result.ends_with(end_mark))
      throw Error(cat("--", option.name, " takes no value"), help_hint(command));
    if (result == "--")
      throw Error(cat("--", option.name, " needs a value"), cat("write --", option.name, ' ', option.value));
    if (!option.repeatable) values.clear();
    values.push_back(option.value.empty() ? "" : unmarked(result));
  }
  return values;
}

// Fills in the options, and gives the words that are none of them.
Strings read_options(const Command& command, std::vector<Option> options, Strings words,
                     Arguments& arguments) {
  std::erase_if(options, [&words](const Option& option) { return !may_be_given(option, words); });
  if (options.empty()) return words;

  CLI::App app;
  app.set_help_flag();
  app.allow_extras()->prefix_command(command.takes_program());
  for (const Option& option : options) {
    const std::string names = cat("--", option.name, option.letter != 0 ? cat(",-", option.letter) : "");
    (option.value.empty() ? app.add_flag(names) : app.add_option(names))->take_all();
  }
  // So that an option at the end, too, finds this in place of its value.
  words.emplace_back("--");
  std::ranges::reverse(words);
  std::ranges::transform(words, words.begin(), marked);
  try {
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    throw Error(unmarked(error.what()), help_hint(command));
  }
  for (const Option& option : options) {
    const Strings& results = app.get_option(cat("--", option.name))->results();
    if (!results.empty())
      arguments.options[std::string(option.name)] = values_given(command, option, results);
  }
  Strings rest = app.remaining();
  rest.pop_back();
  std::ranges::transform(rest, rest.begin(), unmarked);
  return rest;
}

void check_operands(const Command& command, const Strings& operands) {
  if (command.takes_program()) return;
  const std::vector<std::string_view> expected = split(command.operands, ' ');
  if (operands.size() > expected.size() && !command.operands.ends_with("...]")) {
    throw Error(cat("unexpected argument ", shell_quote(operands[expected.size()])), help_hint(command));
  }
  if (operands.size() < expected.size() && !expected[operands.size()].starts_with('[')) {
    throw Error(cat(expected[operands.size()], " is missing"),
                cat("write sbx ", command.name, ' ', command.operands));
  }
}

}  // namespace

Selection select_command(std::span<const Command* const> commands, const Strings& words) {
  for (const Command* command : commands) {
    const std::vector<std::string_view> name = split(command->name, ' ');
    if (words.size() >= name.size() && std::equal(name.begin(), name.end(), words.begin())) {
      return {command, Strings(words.begin() + std::ssize(name), words.end())};
    }
  }
  if (words.empty() || (words.size() > 1 && !words[1].starts_with('-'))) return {};
  for (const Command* command : commands) {
    if (command->is_default_of_group && command->name.starts_with(words[0] + ' ')) {
      return {command, Strings(words.begin() + 1, words.end())};
    }
  }
  return {};
}

std::vector<Option> options_of(const Command& command) {
  std::vector<Option> options = command.options != nullptr ? command.options() : std::vector<Option>();
  options.push_back({"help", "", "show this help", 'h'});
  return options;
}

Arguments parse_arguments(const Command& command, const Strings& words) {
  const std::vector<Option> options = options_of(command);
  Arguments arguments;
  bool are_options_over = false;
  for (std::string& word : read_options(command, options, words, arguments)) {
    if (!are_options_over && word.size() > 1 && word.starts_with('-')) {
      if (word != "--") throw unknown_option(command, options, word);
      are_options_over = true;
    } else {
      are_options_over = are_options_over || command.takes_program();
      arguments.operands.push_back(std::move(word));
    }
  }
  if (!arguments.has("help")) check_operands(command, arguments.operands);
  return arguments;
}

Error bad_value(std::string_view option, std::string_view value, const std::string& cure) {
  return Error(cat("--", option, " cannot be ", shell_quote(value)), cure);
}

Strings choices_from(const Arguments& arguments, std::string_view option,
                     std::span<const std::string_view> known) {
  const Strings names(known.begin(), known.end());
  Strings chosen;
  for (const std::string& value : arguments.all(option)) {
    for (const std::string_view name : value.empty() ? std::vector{std::string_view()} : split(value, ',')) {
      if (!contains(names, name)) throw bad_value(option, name, cat("choose from ", join(names, ", ")));
      chosen.emplace_back(name);
    }
  }
  return chosen;
}

std::optional<std::int64_t> count_from(const Arguments& arguments, std::string_view option,
                                       const std::string& cure) {
  const std::optional<std::string> text = arguments.value(option);
  if (!text) return std::nullopt;
  std::int64_t count = 0;
  const char* end = text->data() + text->size();
  const std::from_chars_result result = std::from_chars(text->data(), end, count);
  if (result.ec != std::errc() || result.ptr != end || count < 0) throw bad_value(option, *text, cure);
  return count;
}

std::optional<Duration> duration_from(const Arguments& arguments, std::string_view option) {
  const std::optional<std::string> text = arguments.value(option);
  if (text && !parse_duration(*text)) throw bad_value(option, *text, "write a time such as 90s");
  return text ? parse_duration(*text) : std::nullopt;
}

}  // namespace sbx
