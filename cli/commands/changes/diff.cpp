#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/commands/audit/run_story.hpp"
#include "cli/commands/audit/run_text.hpp"
#include "cli/commands/changes/changed_run.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/changes/undo/listing.hpp"
#include "core/model/notice.hpp"

namespace sbx {
namespace {

int print_run_patch(const ChangedRun& run) {
  if (!run.recording && number_field(run.record, "changes").value_or(0) > 0) throw Error(run.why_empty());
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
                           const std::string& program) {
  Json object;
  set_text(object, "path", undo::shown_path(change.path, workspace));
  object["change"] = change.change;
  object["from"] = nullptr;
  if (!change.from.empty()) set_text(object, "from", undo::shown_path(change.from, workspace));
  object["directory"] = change.is_directory;
  object["count"] = change.count != 0 ? Json(change.count) : Json();
  object["kept"] = !change.is_lost;
  object["exec"] = program.empty() ? Json() : Json(change.exec);
  object["program"] = nullptr;
  if (!program.empty()) set_text(object, "program", program);
  return to_json_line(object) + '\n';
}

int print_run_changes(const ChangedRun& run, bool as_json) {
  RunStory story(run.log, run.record);
  std::erase_if(story.changes,
                [&run](const FileChange& one) { return !undo::is_chosen(one.path, run.paths); });
  const std::vector<FileChange> changes =
      run.recording ? undo::list_changes(run.recording->changes, run.paths) : story.changes;
  std::string text;
  for (const FileChange& change : changes) {
    const std::string& program = story.programs[change.exec];
    const Style style = change.change == "created"   ? Style::green
                        : change.change == "deleted" ? Style::red
                                                     : Style::yellow;
    text += as_json ? change_as_json(change, run.workspace, program)
                    : cat(styled(style, padded(printable(change.change), 10)),
                          printable(change_subject(change, run.workspace)),
                          program.empty() ? "" : styled(Style::dim, "  by " + printable(program)), '\n');
  }
  print(text);
  if (changes.empty() || !run.recording) note(run.why_empty());
  if (run.recording && run.recording->changes.is_incomplete)
    warn("a process of that run could not be read, so there may be more");
  return exit_code::yes;
}

Command::Work prepare_diff(const Arguments& arguments) {
  if (arguments.has("json") && arguments.has("patch"))
    throw Error("both --json and --patch were given", "give one");
  return [arguments] {
    const ChangedRun run(arguments.operands);
    return arguments.has("patch") ? print_run_patch(run) : print_run_changes(run, arguments.has("json"));
  };
}

}  // namespace

const Command diff_command{
    .name = "diff",
    .summary = "show what a run has changed",
    .operands = "[RUN] [PATH...]",
    .options =
        [] {
          return std::vector<Option>{{"patch", "", "print a patch, as git would", 'p'}, json_option};
        },
    .prepare = prepare_diff};

}  // namespace sbx
