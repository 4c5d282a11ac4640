#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/commands/changes/chosen_changes.hpp"
#include "cli/output/print.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/changes/undo/listing.hpp"
#include "core/changes/undo/restore.hpp"
#include "core/run/change_log.hpp"

namespace sbx {
namespace {

std::string_view action_of(const undo::UndoPlan::Step& step) {
  return step.entry.before.node ? "restore" : "remove";
}

void print_undo_as_json(const undo::UndoPlan& plan, const std::string& workspace) {
  std::string text;
  const auto add = [&](const std::string& path, std::string_view action, const std::string& reason) {
    Json object;
    set_text(object, "path", undo::shown_path(path, workspace));
    object["action"] = action;
    object["reason"] = reason.empty() ? Json() : Json(reason);
    text += to_json_line(object) + '\n';
  };
  for (const auto& [path, step] : plan.steps) add(path, action_of(step), "");
  for (const auto& [path, refusal] : plan.refused) add(path, "refuse", refusal.reason);
  print(text);
}

void print_undo_steps(const undo::UndoPlan& plan, const std::string& workspace) {
  std::map<std::string, std::int64_t> sums;
  std::string text;
  for (const auto& [path, step] : plan.steps) {
    if (!step.entry.folded_into.empty()) {
      ++sums[step.entry.folded_into];
      continue;
    }
    const bool is_directory = (step.entry.before.node ? step.entry.before.node : step.now).is_directory();
    text += cat("would ", action_of(step), ' ', printable(undo::shown_path(path, workspace)),
                is_directory ? "/\n" : "\n");
  }
  for (const auto& [path, count] : sums)
    text += cat("would undo ", with_noun(count, "change"), " in ",
                printable(undo::shown_path(path, workspace)), "/\n");
  print(text);
}

void tell_refusals(const undo::UndoPlan& plan, const ChosenChanges& run, bool is_dry_run) {
  constexpr std::size_t most_lines = 50;
  std::size_t count = 0;
  bool force_would_help = false;
  for (const auto& [path, refusal] : plan.refused) {
    force_would_help = force_would_help || refusal.force_would_help;
    if (++count <= most_lines)
      warn(cat(is_dry_run ? "would" : "did", " not undo ", shell_quote(undo::shown_path(path, run.workspace)),
               ": ", refusal.reason));
  }
  if (count > most_lines)
    warn(cat("and ", count - most_lines, " more, which `sbx undo --dry-run --json ", shell_join(run.words),
             "` lists"));
  if (force_would_help)
    warn(cat("`sbx undo --force ", shell_join(run.words),
             "` overwrites the later work, and keeps it as far as undo.max_size allows"));
  for (const std::string& remark : plan.remarks) warn(remark);
}

void carry_out(undo::UndoPlan& plan, const ChosenChanges& run, std::optional<undo::Recording> begun,
               const Arguments& arguments) {
  RunFacts facts{.session = run.session,
                 .via = "undo",
                 .place = {.directory = current_directory(), .workspace = run.workspace},
                 .argv = {"sbx", "undo", run.id},
                 .tags = {{undoes_tag, run.id}}};
  if (arguments.has("session")) {
    facts.argv = {"sbx", "undo", "--session", run.session};
    facts.tags.clear();
  }
  if (arguments.has("force")) facts.argv.emplace_back("--force");
  facts.argv.insert(facts.argv.end(), run.paths.begin(), run.paths.end());
  OwnRun own(std::move(facts), run.policy, run.caller);
  if (begun && !begun->changes.entries.empty()) own.recorder().go_on_from(std::move(*begun));
  undo::restore(plan, run.recording->store, run.id, [&](const FileWrite& write) {
    const std::optional<std::string> failure = own.recorder().note(write);
    if (failure && write.kind != FileWrite::Kind::mode && !arguments.has("force"))
      throw Error("what it would replace cannot be kept: " + *failure,
                  "make room and undo again, or add --force");
  });
  own.end(plan.refused.empty());
}

int undo_chosen(const ChosenChanges& run, const Arguments& arguments) {
  run.check_ended();
  if (run.has_expired) throw Error(run.why_empty());
  for (const std::string& reason : run.shortfalls) warn(reason + ", so some changes may stay");
  if (!run.recording || run.recording->changes.entries.empty()) {
    note(run.why_empty());
    return run.shortfalls.empty() ? exit_code::yes : exit_code::no;
  }
  if (!run.recording->is_locked)
    throw Error(cat("another sbx is at work on the changes of ", run.title),
                "try again when it has finished");
  const std::optional<std::string> earlier = run.unfinished_undo();
  std::optional<undo::Recording> begun =
      earlier ? undo::open_recording(run.settings_for(*earlier)) : std::nullopt;
  if (begun && !begun->is_locked) begun.reset();
  if (begun) undo::note_later_work(*begun);
  undo::UndoPlan plan = undo::plan_undo(*run.recording, run.id,
                                        {run.paths, arguments.has("force"), run.policy.undo.max_size.value},
                                        begun ? begun->changes : undo::Changes());
  const bool is_dry_run = arguments.has("dry-run"), has_work = !plan.steps.empty();
  // One that only finishes the job is recorded too, so that it can be undone as a whole.
  if (!is_dry_run && (has_work || (begun && plan.refused.empty())))
    carry_out(plan, run, std::move(begun), arguments);
  if (arguments.has("json")) {
    print_undo_as_json(plan, run.workspace);
  } else if (is_dry_run) {
    print_undo_steps(plan, run.workspace);
  }
  if (!has_work && plan.refused.empty())
    note(cat("what ", run.title, " has changed is already as it was before"));
  if (!is_dry_run && !plan.steps.empty())
    note(cat("put back ", with_noun(std::ssize(plan.steps), "path"), " of ", run.title));
  tell_refusals(plan, run, is_dry_run);
  return plan.refused.empty() && run.shortfalls.empty() ? exit_code::yes : exit_code::no;
}

std::vector<Option> undo_options() {
  return {{"dry-run", "", "only say what would be put back"},
          {"force", "", "also overwrite what has changed since"},
          session_option,
          json_option};
}

}  // namespace

const Command undo_command{.name = "undo",
                           .summary = "put back what a run or a session has changed",
                           .operands = "[RUN] [PATH...]",
                           .options = undo_options,
                           .prepare = [](const Arguments& arguments) -> Command::Work {
                             return [arguments] {
                               return undo_chosen(*changes_chosen_by(arguments), arguments);
                             };
                           }};

}  // namespace sbx
