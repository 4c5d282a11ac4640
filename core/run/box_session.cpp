#include "core/run/box_session.hpp"

#include "core/audit/log_writer.hpp"
#include "core/audit/other_events.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/changes/box/patch.hpp"
#include "core/changes/inspector.hpp"
#include "core/run/change_log.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

std::string line_for(const box::Change& change, const std::string& name, bool is_forbidden) {
  const box::Node& node = change.box ? change.box : change.host;
  std::string text = cat(change.kind(), std::string(10 - change.kind().size(), ' '), printable(name),
                         node.is_directory() ? "/" : "");
  if (S_ISLNK(change.box.mode)) text += " (a link)";
  if (change.box && change.host && change.box.type() == change.host.type() &&
      change.box.mode != change.host.mode) {
    const mode_t mode = change.box.permissions();
    text += cat(" (mode ", mode >> 9 != 0 ? cat(mode >> 9) : "", mode >> 6 & 7, mode >> 3 & 7, mode & 7, ')');
  }
  return cat(text,
             is_forbidden         ? " (protected)"
             : change.is_conflict ? " (changed on the host too)"
                                  : "",
             '\n');
}

}  // namespace

BoxSession::BoxSession(const std::string& name, PlannerFor planner_for)
    : caller_(current_caller()),
      planner_for_(std::move(planner_for)),
      box_(box::find_box(caller_.state_dir, name, workspace_here())) {}

std::string BoxSession::workspace_here() const {
  try {
    return planner_for_(caller_, "")->find_place().workspace;
  } catch (const Error&) {
    return {};
  }
}

const box::Guard& BoxSession::guard() {
  if (guard_) return *guard_;
  const auto planner = planner_for_(caller_, box_.info().workspace);
  const Place place = planner->find_place();
  return guard_.emplace(box_, planner->describe_sandbox(planner->load_policy(place), place, false).files);
}

void BoxSession::check_is_this_projects() const {
  const std::string here = workspace_here(), &own = box_.info().workspace;
  if (!here.empty() && here != own && is_directory(own))
    throw Error(cat("the box ", box_.info().name, " belongs to ", shell_quote(own)), "go there first");
}

std::string BoxSession::shown(const std::string& path) const {
  return is_below(path, box_.info().workspace) ? std::string(relative_to(path, box_.info().workspace)) : path;
}

std::string BoxSession::path_named(const std::string& path) {
  const std::string here = current_directory();
  const std::string& workspace = box_.info().workspace;
  std::string whole = absolute_path(path, is_within(here, workspace) ? here : workspace);
  if (!is_within(whole, workspace) && box_.layer_holding(whole) == nullptr)
    throw Error(cat(shell_quote(path), " leads out of the box"), "name a path within " + workspace);
  return whole;
}

std::string BoxSession::summary() {
  std::string text;
  std::size_t in_git = 0;
  for (box::Layer& layer : box_.layers()) {
    for (const box::Change& change : layer.changes()) {
      const std::string path = join_path(layer.target(), change.path);
      if (guard().is_gits_book_keeping(path) && !change.is_conflict) {
        ++in_git;
      } else {
        text += line_for(change, shown(path), is_protected(path));
      }
    }
  }
  return in_git == 0 ? text : cat(text, "and ", in_git, " of git's own files\n");
}

void BoxSession::write_patch(const std::function<void(const std::string&)>& sink) {
  for (box::Layer& layer : box_.layers()) {
    box::Tree host(layer.target(), false);
    for (const box::Change& change : layer.changes()) {
      const std::string path = join_path(layer.target(), change.path);
      if (!guard().is_gits_book_keeping(path) && !guard().hides(path))
        sink(box::patch_for(shown(path), {change.host, host.content(change.path, box::largest_patched)},
                            {change.box, layer.own().content(change.path, box::largest_patched)}));
    }
  }
}

bool BoxSession::apply(box::ApplyRequest request) {
  constexpr std::size_t most_lines = 50;
  const FileTime start = next_file_time();
  // Nothing lands unless the log can be written.
  record("applying");
  const auto planner = planner_for_(caller_, box_.info().workspace);
  const Place place = planner->find_place();
  OwnRun run({.via = "box", .place = place, .argv = {"sbx", "box", "apply", box_.info().name}},
             planner->load_policy(place), caller_);
  request.observer = [&run](const FileWrite& write) { run.recorder().note(write); };
  const box::ApplyReport report = box::apply(box_, guard(), request);
  run.end(report.refused.empty());
  for (std::size_t i = 0; i < std::min(report.refused.size(), most_lines); ++i)
    warn(cat("did not apply ", shell_quote(shown(report.refused[i].first)), ": ", report.refused[i].second));
  std::vector<FileAlert> alerts;
  if (std::ranges::any_of(report.applied,
                          [](const std::string& path) { return mentions(path + '/', "/.git/"); }))
    alerts = alerts_for_repositories(box_.info().workspace, start, std::chrono::seconds(2));
  for (const auto& [path, merge] : report.git_configs)
    std::ranges::move(alerts_for(merge, path, guard().files()), std::back_inserter(alerts));
  for (const FileAlert& one : alerts) {
    if (!one.warning.empty()) warn(one.warning);
  }
  record("applied", report.applied);
  note("applied " + with_noun(std::ssize(report.applied), "change"));
  if (!report.refused.empty())
    warn(cat(report.refused.size(), " stay in the box ", box_.info().name,
             report.force_would_help ? "; `sbx box apply --force` overwrites the host's changes" : ""));
  return report.refused.empty();
}

void BoxSession::record(const std::string& action, const Strings& paths) {
  const auto planner = planner_for_(caller_, box_.info().workspace);
  // A box can outlast its workspace.
  const AuditPolicy audit = is_directory(box_.info().workspace)
                                ? planner->load_policy(planner->find_place()).audit
                                : planner->fallback_audit();
  const Event event = box_event("", {action, box_.info().name, box_.info().workspace, paths},
                                user_name(caller_.uid), Redactor(caller_.environment, audit.redact));
  try {
    LogWriter(log_settings(audit, caller_)).append({&event, 1});
  } catch (const std::exception& failure) {
    if (audit.strict.value) throw;
    warn("this is not recorded: " + message_of(failure));
  }
}

}  // namespace sbx
