#include "cli/commands/changes/chosen_changes.hpp"

#include "core/audit/log_writer.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/sys/resolve.hpp"
#include "policy/config/load.hpp"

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

}  // namespace

ChosenChanges::ChosenChanges(const Strings& operands) : log(audit_directory(caller)) {
  if (contains(operands, ""))
    throw Error("an empty word names neither a run nor a path", "for all below this directory, write .");
  for (const std::string& operand : operands) paths.push_back(place_named(operand));
}

void ChosenChanges::enter(const std::string& chosen_workspace) {
  workspace = chosen_workspace;
  policy = policy_for(workspace, caller);
}

bool ChosenChanges::has_kept_change_at(const std::string& path) const {
  if (!recording) return false;
  const auto next = recording->changes.entries.lower_bound(path);
  return next != recording->changes.entries.end() && is_within(next->first, path);
}

std::string ChosenChanges::how_to_find(const std::string& path) {
  return cat("`sbx audit --file ", shell_quote(escape_glob(path)), "` finds those that have");
}

std::unique_ptr<ChosenChanges> changes_chosen_by(const Arguments& arguments) {
  const std::optional<std::string> session = arguments.value("session");
  return session ? changes_of_session(*session, arguments.operands) : changes_of_run(arguments.operands);
}

}  // namespace sbx
