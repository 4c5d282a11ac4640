#include <unistd.h>

#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/commands/audit/run_text.hpp"
#include "cli/commands/changes/chosen_changes.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/changes/undo/listing.hpp"
#include "core/model/notice.hpp"

namespace sbx {
namespace {

void tell_of_more_changes(const ChosenChanges& run) {
  for (const std::string& reason : run.shortfalls) warn(reason + ", so there may be more");
}

int print_run_patch(const ChosenChanges& run) {
  if (run.has_expired) throw Error(run.why_empty());
  tell_of_more_changes(run);
  if (!run.recording) return exit_code::yes;
  Strings missing = undo::write_patch(*run.recording, run.paths, run.workspace,
                                      [](const std::string&, const std::string& part) {
                                        print(::isatty(STDOUT_FILENO) != 0 ? printable_lines(part) : part);
                                      });
  for (std::string& path : missing) path = shell_quote(undo::shown_path(path, run.workspace));
  if (!missing.empty())
    warn(cat("the patch lacks ", some_of(missing), ", of which one version was not kept"));
  return missing.empty() ? exit_code::yes : exit_code::no;
}

std::string change_as_json(const FileChange& change, const std::string& workspace,
                           const ChosenChanges::Author& author) {
  const std::string& program = author.program;
  Json object;
  set_text(object, "path", undo::shown_path(change.path, workspace));
  object["change"] = change.change;
  object["from"] = nullptr;
  if (!change.from.empty()) set_text(object, "from", undo::shown_path(change.from, workspace));
  object["directory"] = change.is_directory;
  object["count"] = change.count != 0 ? Json(change.count) : Json();
  object["kept"] = !change.is_lost;
  object["exec"] = program.empty() ? Json() : Json(author.exec);
  object["program"] = nullptr;
  if (!program.empty()) set_text(object, "program", program);
  return to_json_line(object) + '\n';
}

int print_run_changes(ChosenChanges& run, bool as_json) {
  const std::vector<FileChange> changes = run.list();
  std::string text;
  for (const FileChange& change : changes) {
    const ChosenChanges::Author author = run.author_of(change);
    const std::string& program = author.program;
    const Style style = change.change == "created"   ? Style::green
                        : change.change == "deleted" ? Style::red
                                                     : Style::yellow;
    text += as_json ? change_as_json(change, run.workspace, author)
                    : cat(styled(style, padded(printable(change.change), 10)),
                          printable(change_subject(change, run.workspace)),
                          program.empty() ? "" : styled(Style::dim, "  by " + printable(program)), '\n');
  }
  print(text);
  if (changes.empty() || !run.recording) note(run.why_empty());
  tell_of_more_changes(run);
  return exit_code::yes;
}

Command::Work prepare_diff(const Arguments& arguments) {
  if (arguments.has("json") && arguments.has("patch"))
    throw Error("both --json and --patch were given", "give one");
  return [arguments] {
    const std::unique_ptr<ChosenChanges> run = changes_chosen_by(arguments);
    return arguments.has("patch") ? print_run_patch(*run) : print_run_changes(*run, arguments.has("json"));
  };
}

}  // namespace

const Command diff_command{.name = "diff",
                           .summary = "show what a run or a session has changed",
                           .operands = "[RUN] [PATH...]",
                           .options =
                               [] {
                                 return std::vector<Option>{{"patch", "", "print a patch, as git would", 'p'},
                                                            session_option,
                                                            json_option};
                               },
                           .prepare = prepare_diff};

}  // namespace sbx
