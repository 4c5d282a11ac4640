#include "cli/arguments/help.hpp"

#include "cli/arguments/parse.hpp"

namespace sbx {
namespace {

std::string help_row(const std::string& term, std::string_view text, std::size_t width) {
  const std::string gap =
      term.size() < width ? std::string(width - term.size(), ' ') : cat('\n', std::string(width + 2, ' '));
  return cat("  ", term, gap, text, '\n');
}

}  // namespace

std::string_view version() { return SBX_VERSION; }

std::string version_line() { return cat("sbx ", version(), '\n'); }

std::string overview(std::span<const Topic> topics, std::string_view group) {
  const std::string prefix = group.empty() ? "" : cat(group, ' ');
  std::string text = group.empty() ? "Runs a command in a sandbox and keeps an audit log.\n\n" : "";
  text += cat("usage: sbx ", prefix, "COMMAND [OPTIONS]\n",
              group.empty() ? "       sbx run -- make test\n" : "\n");
  for (const Topic& topic : topics) {
    if (group.empty()) text += cat('\n', topic.heading, ":\n");
    for (const Command* command : topic.commands) {
      if (command->name.starts_with(prefix))
        text += help_row(std::string(command->name), command->summary, 17);
    }
  }
  return text + "\n`sbx COMMAND --help` lists a command's options, and `man sbx` is the reference.\n";
}

std::string help_for(const Command& command) {
  std::string text = cat("usage: sbx ", command.name, " [OPTIONS]", command.operands.empty() ? "" : " ",
                         command.operands, "\n\n  ", command.summary, "\n\n");
  for (const Option& option : options_of(command)) {
    const std::string letter = option.letter != 0 ? cat('-', option.letter, ", ") : "    ";
    const std::string term = cat(letter, "--", option.name, option.value.empty() ? "" : " ", option.value);
    text += help_row(term, cat(option.help, option.repeatable ? " (repeatable)" : ""), 27);
  }
  return text;
}

}  // namespace sbx
