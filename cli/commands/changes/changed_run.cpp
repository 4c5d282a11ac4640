#include "cli/commands/changes/changed_run.hpp"

#include <algorithm>

#include "cli/commands/audit/filters.hpp"
#include "cli/commands/audit/run_story.hpp"
#include "cli/commands/audit/run_text.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/sys/resolve.hpp"
#include "policy/config/load.hpp"
#include "policy/sandbox/place.hpp"

namespace sbx {
namespace {

// Changes are known by paths without links, but a link may be what has changed.
std::string place_named(const std::string& path) {
  const std::string whole = absolute_path(path, current_directory());
  const ResolvedPath parent = resolve(parent_path(whole));
  return parent.found() ? join_path(parent.path, base_name(whole)) : whole;
}

Policy policy_for(const std::string& workspace, const Caller& caller) {
  try {
    return load_policy(
        {}, caller,
        {.directory = current_directory(), .workspace = is_directory(workspace) ? workspace : ""});
  } catch (const Error&) {
    // What has spoilt the workspace's policy may be just what is to be undone.
    return load_policy({}, caller, {.directory = current_directory()});
  }
}

std::string run_undone_by(const Json& record) {
  const std::string prefix = cat(undoes_tag, '=');
  for (const std::string& tag :
       text_field(record, "via") == "undo" ? table_field(record, "tags") : Strings()) {
    if (tag.starts_with(prefix)) return tag.substr(prefix.size());
  }
  return {};
}

}  // namespace

ChangedRun::ChangedRun(const Strings& operands) : log(audit_directory(caller)) {
  if (contains(operands, ""))
    throw Error("an empty word names neither a run nor a path", "for all below this directory, write .");
  for (const std::string& operand : operands) paths.push_back(place_named(operand));
  const std::string first = operands.empty() ? "last" : operands[0];
  const auto is_found = [this](const RunFilter& filter) {
    bool has_one = false;
    log.each_run(filter, [&has_one](const Json&) { has_one = true; });
    return has_one;
  };
  // A short word such as "a" is a file, though it may be the start of an id too.
  constexpr std::size_t shortest_id = 6;
  const bool is_id = first.size() >= shortest_id &&
                     first.find_first_not_of("0123456789abcdef") == std::string::npos && !exists(first);
  const bool names_run = first == "last" || is_id || is_found({.names = {first}, .limit = 1});
  if (names_run && !operands.empty()) paths.erase(paths.begin());
  open(resolve_run(log, names_run ? first : "last", caller));
  // An undo that has not done all of its job stands for the run that it undoes.
  const std::string undone = names_run && first != "last" ? "" : run_undone_by(record);
  const auto is_changed = [this](const std::string& path) { return has_change_at(path); };
  if (!undone.empty() && (has_failed(record) || !std::ranges::all_of(paths, is_changed))) open(undone);

  if (!recording && !number_field(record, "changes") && text_field(record, "outcome") != "lost" &&
      !is_unfinished(record))
    throw Error(cat(names_run ? "" : cat("no run has the name ", shell_quote(first), ", and "), "run ",
                    short_name(), " has not recorded its changes"),
                "give `sbx run` --undoable, or set audit.changes" + nearest_with_changes());
  const auto unchanged = std::ranges::find_if_not(paths, is_changed);
  if (unchanged != paths.end())
    throw Error(cat("run ", short_name(), " has not changed ", shell_quote(*unchanged),
                    names_run || unchanged != paths.begin() ? "" : ", and no run has that name"),
                cat("`sbx audit --file ", shell_quote(escape_glob(*unchanged)), "` finds those that have"));
}

void ChangedRun::open(const std::string& run) {
  recording.reset();
  record = log.run(id = run);
  workspace = text_field(record, "workspace");
  policy = policy_for(workspace, caller);
  recording = undo::open_recording(settings_for(id));
}

bool ChangedRun::has_change_at(const std::string& path) const {
  if (!recording)
    return std::ranges::any_of(RunStory(log, record).changes, [&path](const FileChange& one) {
      return is_within(one.path, path) || one.from == path || (one.count != 0 && is_within(path, one.path));
    });
  const auto next = recording->changes.entries.lower_bound(path);
  return next != recording->changes.entries.end() && is_within(next->first, path);
}

std::string ChangedRun::short_name() const {
  constexpr std::size_t longest = 40;
  const std::string command = shell_join(list_field(record, "argv"));
  return cat(short_id(id), " (", to_utf8(command.substr(0, longest)),
             command.size() > longest ? "...)" : ")");
}

std::string ChangedRun::nearest_with_changes() const {
  std::string cure;
  log.each_run({.workspaces = {workspace}, .files = {"/**"}, .limit = 1}, [&cure](const Json& run) {
    cure = ". The newest run here that has changed anything is " + short_id(text_field(run, "id"));
  });
  return cure;
}

std::string ChangedRun::why_empty() const {
  if (number_field(record, "changes").value_or(0) == 0)
    return cat("run ", short_name(),
               number_field(record, "changes") ? " has changed nothing" : " has recorded no change",
               nearest_with_changes());
  return cat("what run ", short_name(),
             " has replaced is no longer kept; undo.max_age and undo.max_size say how long it is");
}

std::optional<std::string> ChangedRun::unfinished_undo() const {
  std::optional<std::string> found;
  log.each_run({.tags = {cat(undoes_tag, '=', id)}, .limit = 1}, [&](const Json& run) {
    if (run_undone_by(run) == id && has_failed(run)) found = text_field(run, "id");
  });
  return found;
}

}  // namespace sbx
