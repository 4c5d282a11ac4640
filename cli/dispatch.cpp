#include "cli/dispatch.hpp"

#include "backends/wrapped/inner_init.hpp"
#include "cli/arguments/complete.hpp"
#include "cli/arguments/help.hpp"
#include "cli/arguments/parse.hpp"
#include "cli/commands.hpp"
#include "cli/completion_values.hpp"
#include "cli/output/print.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/session/spawner.hpp"
#include "core/sys/fd.hpp"

namespace sbx {
namespace {

bool asks_for_help(std::string_view word) { return word == "--help" || word == "-h" || word == "help"; }

// The words that may follow GROUP, or that may come first where it is empty.
Strings names_in(std::string_view group) {
  Strings names;
  for (const Command* command : all_commands()) {
    const std::vector<std::string_view> words = split(command->name, ' ');
    if (group.empty()) {
      names.emplace_back(words[0]);
    } else if (words.size() > 1 && words[0] == group) {
      names.emplace_back(words[1]);
    }
  }
  return names;
}

int without_command(const Strings& words) {
  const std::string group =
      !words.empty() && !words[0].empty() && !names_in(words[0]).empty() ? words[0] : "";
  const std::size_t position = group.empty() ? 0 : 1;
  if (words.size() == position) {
    write_all(STDERR_FILENO, overview(all_topics(), group));
    return exit_code::usage;
  }
  const std::string& word = words[position];
  if (asks_for_help(word) || word == "--version" || word == "-V") {
    print(asks_for_help(word) ? overview(all_topics(), group) : version_line());
    return exit_code::yes;
  }
  const std::string prefix = group.empty() ? "sbx " : cat("sbx ", group, ' ');
  const std::optional<std::string> nearest = nearest_spelling(word, names_in(group));
  warn(cat("unknown command ", shell_quote(word), "; ",
           nearest ? cat("did you mean `", prefix, *nearest, "`?") : cat("see `", prefix, "--help`")));
  return exit_code::usage;
}

Command::Work work_for(const Command& command, const Strings& words, bool group_named) {
  const Arguments arguments = parse_arguments(command, words);
  if (!arguments.has("help")) return command.prepare(arguments);
  return [&command, group_named] {
    if (group_named) print(overview(all_topics(), split(command.name, ' ')[0]) + "\n");
    print(help_for(command));
    return exit_code::yes;
  };
}

}  // namespace

int dispatch(const Strings& words) {
  if (words.size() > 1 && words[0] == "help") {
    Strings turned(words.begin() + 1, words.end());
    turned.emplace_back("--help");
    return dispatch(turned);
  }
  const auto [command, rest] = select_command(all_commands(), words);
  Command::Work work;
  try {
    if (!words.empty() && words[0] == "__complete") {
      print(complete(all_commands(), Strings(words.begin() + 1, words.end()), completion_values));
      return exit_code::yes;
    }
    if (!words.empty() && words[0] == inner_init_word) run_inner_init(words);
    if (!words.empty() && words[0] == session::spawner_word) session::run_spawner(words);
    if (command == nullptr) return without_command(words);
    work = work_for(*command, rest, command->is_default_of_group && rest.size() + 1 == words.size());
    return work();
  } catch (const std::exception& failure) {
    if (!work && command != nullptr && command->reject != nullptr)
      return command->reject(rest, message_of(failure));
    warn(message_of(failure));
    return work ? exit_code::no : exit_code::usage;
  }
}

}  // namespace sbx
