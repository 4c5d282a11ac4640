#include "policy/risk/undoable.hpp"

#include <algorithm>

#include "core/base/path.hpp"
#include "policy/risk/zone.hpp"

namespace sbx::judging {
namespace {

bool loses_only_workspace_files(const Finding& finding, const Call& call) {
  const std::string& workspace = call.surroundings().place.workspace;
  if (finding.rule == "delete.everything") {
    return std::ranges::all_of(call.accesses(), [&](const auto& access) {
      const auto path = path_of(access.second, call.context(), call.surroundings());
      return access.first->id != finding.rule || (path && is_within(*path, workspace));
    });
  }
  const std::optional<std::string>& directory = call.context().directory;
  return (finding.rule == "git.discard" || finding.rule == "git.clean") && directory &&
         is_within(*directory, workspace) && !call.arguments().has("--git-dir") &&
         !call.arguments().has("--work-tree");
}

}  // namespace

bool may_skip_approval(const Policy& policy, const Call& call, const std::vector<Finding>& findings) {
  if (!policy.approval.skip_undoable.value || call.context().machine != Machine::here ||
      call.surroundings().place.workspace.empty())
    return false;
  return std::ranges::all_of(findings, [&call](const Finding& finding) {
    return finding.level < Risk::high ||
           (finding.level == Risk::high && loses_only_workspace_files(finding, call));
  });
}

}  // namespace sbx::judging
