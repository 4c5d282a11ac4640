#include "policy/config/inside_agent.hpp"

#include "core/sys/files.hpp"

namespace sbx::config {
namespace {

// The outer run has read the workspace's file, but not the flags or a file that they name.
bool is_known_outside(const Origin& origin) { return origin.layer <= Layer::workspace_file; }

template <typename Value>
void relax(Setting<Value>& setting, Value value) {
  if (is_known_outside(setting.origin)) setting = {value};
}

}  // namespace

bool is_inside_agent() { return exists(agent_mark); }

void leave_to_outer_run(Policy& policy) {
  if (!is_known_outside(policy.sandbox.backend.origin)) return;
  policy.sandbox.backend = {"none"};
  relax(policy.sandbox.require, false);
  // Hosts and credentials are grants, which only the outer run can make.
  if (policy.network.mode.value == NetworkMode::allowlist || is_known_outside(policy.network.mode.origin))
    policy.network = {.mode = {NetworkMode::open},
                      .deny = policy.network.deny,
                      .http = policy.network.http,
                      .push = policy.network.push};
  policy.secrets.clear();
  policy.ssh = {};
  policy.git = {};
  policy.env.allow.push_back({"*"});
  bool restricts_more = policy.network.mode.value != NetworkMode::open;
  for (SettingList* list :
       {&policy.filesystem.deny, &policy.filesystem.protect, &policy.filesystem.overlay, &policy.network.deny,
        &policy.network.http, &policy.network.push, &policy.commands.ask, &policy.commands.deny}) {
    std::erase_if(*list, [](const Setting<std::string>& one) { return is_known_outside(one.origin); });
    restricts_more = restricts_more || !list->empty();
  }
  relax(policy.filesystem.workspace, WorkspaceAccess::write);
  relax(policy.filesystem.home, HomeKind::kept);
  if (!restricts_more && policy.filesystem.workspace.value == WorkspaceAccess::write &&
      policy.filesystem.home.value == HomeKind::kept)
    policy.sandbox.accept_gaps = {{"sandbox"}, {"exec-trace"}};
  for (Setting<Decision>& action : policy.risk.actions) {
    if (action.value == Decision::ask) relax(action, Decision::allow);
  }
  relax(policy.audit.execs, false);
  relax(policy.audit.changes, false);
}

}  // namespace sbx::config
