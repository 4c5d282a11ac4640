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

struct Divided {
  Strings options;
  Strings operands;
  std::vector<const Option*> used;
};

// Operands never reach CLI11, which would read options, lists and quotes into a program's arguments.
// Each value is joined to its option and marked, for the same reason.
class Divider {
 public:
  static constexpr char value_mark = ':';

  Divider(const Command& command, const std::vector<Option>& options, const Strings& words)
      : command_(command), options_(options), next_(words.begin()), end_(words.end()) {}

  Divided divide() && {
    while (next_ != end_) {
      const bool is_option = next_->size() > 1 && next_->starts_with('-');
      if (!is_option && command_.takes_program()) break;
      const std::string_view word = *next_++;
      if (word == "--") break;
      if (!is_option) {
        divided_.operands.emplace_back(word);
      } else if (word.starts_with("--")) {
        take_long(word);
      } else {
        take_letters(word);
      }
    }
    divided_.operands.insert(divided_.operands.end(), next_, end_);
    return std::move(divided_);
  }

 private:
  void take_long(std::string_view word) {
    const std::size_t equals = word.find('=');
    const auto option = std::ranges::find(options_, word.substr(0, equals).substr(2), &Option::name);
    if (option == options_.end()) throw unknown_option(command_, options_, word);
    take(*option, equals == std::string_view::npos ? std::nullopt : std::optional(word.substr(equals + 1)));
  }

  void take_letters(std::string_view word) {
    for (std::size_t i = 1; i < word.size(); ++i) {
      const auto option = std::ranges::find(options_, word[i], &Option::letter);
      if (option == options_.end()) throw unknown_option(command_, options_, word);
      if (!option->value.empty() && i + 1 < word.size()) return take(*option, word.substr(i + 1));
      take(*option, std::nullopt);
    }
  }

  void take(const Option& option, std::optional<std::string_view> value) {
    if (!contains(divided_.used, &option)) divided_.used.push_back(&option);
    if (option.value.empty()) {
      if (value) throw Error(cat("--", option.name, " takes no value"), help_hint(command_));
      divided_.options.push_back(cat("--", option.name));
      return;
    }
    if (!value && (next_ == end_ || *next_ == "--")) {
      throw Error(cat("--", option.name, " needs a value"), cat("write --", option.name, ' ', option.value));
    }
    divided_.options.push_back(cat("--", option.name, '=', value_mark, value ? *value : *next_++));
  }

  const Command& command_;
  const std::vector<Option>& options_;
  Strings::const_iterator next_, end_;
  Divided divided_;
};

Arguments read_options(const Command& command, Divided divided) {
  Arguments arguments{.operands = std::move(divided.operands)};
  if (divided.used.empty()) return arguments;

  CLI::App app;
  app.set_help_flag();
  for (const Option* option : divided.used) {
    const std::string name = cat("--", option->name);
    if (option->value.empty()) {
      app.add_flag(name);
    } else {
      app.add_option(name)->multi_option_policy(option->repeatable ? CLI::MultiOptionPolicy::TakeAll
                                                                   : CLI::MultiOptionPolicy::TakeLast);
    }
  }
  try {
    app.parse(Strings(divided.options.rbegin(), divided.options.rend()));
  } catch (const CLI::ParseError& error) {
    throw Error(error.what(), help_hint(command));
  }
  for (const Option* option : divided.used) {
    Strings& values = arguments.options[std::string(option->name)];
    for (const std::string& value : app.get_option(cat("--", option->name))->reduced_results()) {
      values.push_back(option->value.empty() ? "" : value.substr(1));
    }
  }
  return arguments;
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
  Arguments arguments = read_options(command, Divider(command, options, words).divide());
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
