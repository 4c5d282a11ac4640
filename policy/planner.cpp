#include "policy/planner.hpp"

#include <algorithm>

#include "core/base/path.hpp"
#include "core/model/backend.hpp"
#include "core/sys/files.hpp"
#include "policy/command_launch.hpp"
#include "policy/credentials/lender.hpp"
#include "policy/risk/judge.hpp"
#include "policy/sandbox/advice.hpp"
#include "policy/sandbox/describe.hpp"
#include "policy/sandbox/place.hpp"
#include "policy/sandbox/special_files.hpp"
#include "policy/shell/characters.hpp"
#include "policy/tools/agent_hooks.hpp"

namespace sbx {
namespace {

// Empty where it was not given.
std::string path_given(const std::optional<std::string>& path, std::string_view flag) {
  if (!path) return {};
  if (path->empty()) throw Error(cat(flag, " is empty"), "name a path, or leave the option out");
  return path->starts_with('/') ? *path : join_path(current_directory(), *path);
}

constexpr std::string_view homes_directory = "/homes/";
constexpr std::string_view linked_home_name = "/linked";

bool may_name_linked_home(std::string_view text) {
  return mentions(text, homes_directory) && mentions(text, linked_home_name);
}

// A linked home is HOMES, a workspace's digest and its own name.
void replace_linked_homes(std::string& text, std::string_view homes, std::string_view home) {
  for (std::size_t at = 0; (at = text.find(homes, at)) != std::string::npos;) {
    const std::size_t name = text.find_first_not_of("0123456789abcdef", at + homes.size());
    if (name == std::string::npos) return;
    const std::size_t end = name + linked_home_name.size();
    if (std::string_view(text).substr(name).starts_with(linked_home_name) &&
        !shell::continues_name(text[end])) {
      text.replace(at, end - at, home);
      at += home.size();
    } else {
      at = name;
    }
  }
}

}  // namespace

void check_accepted_gaps(const SandboxPolicy& policy) {
  for (const Setting<std::string>& accepted : policy.accept_gaps) {
    Strings ids;
    for (const Gap& gap : all_gaps()) ids.emplace_back(gap.id);
    if (contains(ids, accepted.value)) continue;
    const std::optional<std::string> nearest = nearest_spelling(accepted.value, ids);
    throw Error(cat(accepted.origin.describe(), ": sandbox.accept_gaps names no gap \"", accepted.value, '"'),
                nearest ? cat("did you mean \"", *nearest, "\"?") : "`sbx doctor` lists the gaps");
  }
}

bool PolicyPlanner::expects_default_sandbox() const {
  return std::ranges::none_of(request_.flags, [](const FlagSetting& flag) {
    if (flag.key == "sandbox.backend") return flag.value != "auto" && flag.value != "native";
    if (flag.key == "network.mode") return flag.value == "open";
    return contains(
        std::array{"limits.memory", "limits.cpu_time", "limits.processes", "limits.output", "audit.record"},
        flag.key);
  });
}

Place PolicyPlanner::find_place() const {
  const std::string workspace = path_given(request_.workspace, "--workspace");
  const std::string directory = path_given(request_.directory, "--directory");
  Place place =
      sbx::find_place(home_.emplace(caller_), directory.empty() ? current_directory() : directory, workspace);
  if (directory.empty() && !workspace.empty() && !is_within(place.directory, place.workspace))
    place.directory = place.workspace;
  return place;
}

Policy PolicyPlanner::load_policy(const Place& place) const {
  PolicyRequest request{path_given(request_.policy_file, "--policy"), request_.profile.value_or(""),
                        request_.flags};
  if (request_.profile && request.profile.empty())
    throw Error("--profile is empty", "name a profile, or leave the option out");
  std::string flags_directory = request_.flags_directory.empty() ? place.directory : request_.flags_directory;
  const bool is_hooked = !caller_.variable(hook_variable).empty();
  if (is_hooked) {
    // The model chooses the directory, and may be the one who types at the terminal.
    if (!place.workspace.empty()) flags_directory = place.workspace;
    for (const char* key : {"approval.prompt", "approval.flag"})
      request.flags.push_back({key, "false", "sbx hook"});
  }
  Policy policy = sbx::load_policy(request, caller_, {flags_directory, place.workspace});
  if (is_hooked && policy.approval.skip_undoable.origin.layer == Layer::built_in)
    policy.approval.skip_undoable = {true, {Layer::flag, "sbx hook"}};
  check_accepted_gaps(policy.sandbox);
  return policy;
}

AuditPolicy PolicyPlanner::fallback_audit() const {
  try {
    return system_audit_policy(caller_);
  } catch (const Error&) {
    // The broken file is the system's own.
    return {.dir = {caller_.state_dir}};
  }
}

Verdict PolicyPlanner::judge(const Policy& policy, const Place& place) const {
  Verdict verdict = request_.is_script ? judge_script(request_.argv.back(), policy, caller_, place)
                                       : sbx::judge(request_.argv, policy, caller_, place);
  judge_special_files(verdict, policy, caller_);
  return verdict;
}

Verdict PolicyPlanner::judge_exec(const ExecCall& call, const Policy& policy, const Place& place) const {
  // Without mounts the private home lies in sbx's state, where any write would be high risk.
  if (!may_name_linked_home(call.directory) && std::ranges::none_of(call.argv, may_name_linked_home))
    return sbx::judge_exec(call, policy, caller_, place);
  const std::string homes = cat(real_path(caller_.state_dir).value_or(caller_.state_dir), homes_directory);
  ExecCall at_home = call;
  replace_linked_homes(at_home.directory, homes, caller_.home);
  for (std::string& argument : at_home.argv) replace_linked_homes(argument, homes, caller_.home);
  return sbx::judge_exec(at_home, policy, caller_, place);
}

SandboxSpec PolicyPlanner::describe_sandbox(const Policy& policy, const Place& place,
                                            bool may_overlay) const {
  const Origin origin = request_.workspace ? Origin{Layer::flag, "--workspace"} : Origin{};
  SandboxSpec spec =
      sbx::describe_sandbox(request_.argv, policy, caller_, home_ ? *home_ : home_.emplace(caller_), place,
                            {origin, may_overlay, request_.is_shell});
  home_.reset();
  spec.image.runs_script = request_.is_script;
  prepare_launch(spec, caller_);
  return spec;
}

Credentials PolicyPlanner::lend_credentials(const Policy& policy, SandboxSpec& draft,
                                            const std::string& agent_directory,
                                            HelperAnswers& answers) const {
  return sbx::lend_credentials({policy, caller_, draft, agent_directory, answers});
}

Strings PolicyPlanner::secret_values(const Policy& policy) const {
  return sbx::secret_values(policy, caller_.environment);
}

Notices PolicyPlanner::advise(const SandboxSpec& spec, const ExecTrail& trail, bool has_failed) const {
  return advice_for(spec, caller_, trail, has_failed);
}

}  // namespace sbx
