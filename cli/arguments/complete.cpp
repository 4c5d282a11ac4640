#include "cli/arguments/complete.hpp"

#include "cli/arguments/parse.hpp"
#include "core/base/escape.hpp"

namespace sbx {
namespace {

class Candidates {
 public:
  explicit Candidates(std::string_view typed, std::string_view prefix = {})
      : typed_(typed), prefix_(prefix) {}

  void add(std::string_view word, std::string_view help = {}) {
    if (!word.starts_with(typed_) || contains(seen_, word) || printable(word) != word) return;
    seen_.emplace_back(word);
    text_ += cat(prefix_, word, help.empty() ? "" : "\t", help, '\n');
  }

  const std::string& text() const { return text_; }

 private:
  std::string_view typed_, prefix_;
  Strings seen_;
  std::string text_ = "words\n";
};

std::string complete_value(std::string_view placeholder, std::string_view typed, const ValueSource& values,
                           std::string_view prefix = {}) {
  if (placeholder.starts_with('[')) placeholder = placeholder.substr(1, placeholder.size() - 2);
  if (placeholder.ends_with("...")) placeholder.remove_suffix(3);
  if (placeholder == "FILE" || placeholder == "PATH") return "files\n";
  if (placeholder == "DIR") return "directories\n";
  Candidates candidates(typed, prefix);
  if (mentions(placeholder, "|")) {
    for (const std::string_view choice : split(placeholder, '|')) candidates.add(choice);
  }
  for (const std::string& value : values(placeholder)) candidates.add(value);
  return candidates.text();
}

const Option* option_awaiting_value(const std::vector<Option>& options, std::string_view word) {
  const auto found = std::ranges::find_if(options, [word](const Option& option) {
    return word == cat("--", option.name) || (option.letter != 0 && word == cat('-', option.letter));
  });
  return found != options.end() && !found->value.empty() ? &*found : nullptr;
}

std::string complete_arguments(const Command& command, const Strings& words, std::size_t first,
                               const ValueSource& values) {
  const std::vector<Option> options = options_of(command);
  const std::size_t last = words.size() - 1;
  std::size_t operand_count = 0;
  for (std::size_t i = first; i < last; ++i) {
    const bool is_operand = !words[i].starts_with('-');
    if (command.takes_program() && (is_operand || words[i] == "--"))
      return cat("command ", is_operand ? i : i + 1, '\n');
    operand_count += is_operand ? 1 : 0;
    const Option* option = option_awaiting_value(options, words[i]);
    if (option != nullptr && ++i == last) return complete_value(option->value, words[last], values);
  }
  const std::string_view typed = words[last];
  if (const std::size_t sign = typed.find('='); sign != std::string_view::npos) {
    if (const Option* option = option_awaiting_value(options, typed.substr(0, sign)))
      return complete_value(option->value, typed.substr(sign + 1), values, typed.substr(0, sign + 1));
  }
  const std::vector<std::string_view> operands = split(command.operands, ' ');
  if (!words[last].starts_with('-') && command.takes_program()) return cat("command ", last, '\n');
  if (command.operands.ends_with("...]")) operand_count = std::min(operand_count, operands.size() - 1);
  if (!words[last].starts_with('-') && operand_count < operands.size())
    return complete_value(operands[operand_count], words[last], values);
  Candidates candidates(words[last]);
  for (const Option& option : options) candidates.add(cat("--", option.name), option.help);
  return candidates.text();
}

}  // namespace

std::string complete(std::span<const Command* const> commands, const Strings& words,
                     const ValueSource& values) {
  if (words.empty()) return "words\n";
  const Strings before(words.begin(), words.end() - 1);
  const Selection selection = select_command(commands, before);
  const bool may_be_subcommand = before.size() == 1 && !words.back().starts_with('-');
  if (selection.command != nullptr && !(selection.command->is_default_of_group && may_be_subcommand)) {
    return complete_arguments(*selection.command, words, before.size() - selection.rest.size(), values);
  }
  Candidates candidates(words.back());
  for (const Command* command : commands) {
    const std::vector<std::string_view> name = split(command->name, ' ');
    if (name.size() > before.size() && std::equal(before.begin(), before.end(), name.begin())) {
      candidates.add(name[before.size()], command->summary);
    }
  }
  return candidates.text();
}

}  // namespace sbx
