#include "policy/sandbox/describe.hpp"

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/files.hpp"
#include "policy/sandbox/advice.hpp"
#include "policy/sandbox/agent_files.hpp"
#include "policy/sandbox/caches.hpp"
#include "policy/sandbox/default_paths.hpp"
#include "policy/sandbox/environment.hpp"
#include "policy/sandbox/git_paths.hpp"
#include "policy/sandbox/image.hpp"
#include "policy/sandbox/installations.hpp"
#include "policy/sandbox/job_directory.hpp"
#include "policy/sandbox/policy_paths.hpp"
#include "policy/sandbox/settings.hpp"
#include "policy/sandbox/special_files.hpp"
#include "policy/tools/system.hpp"
#include "policy/tools/tools.hpp"

namespace sbx {
namespace {

// Root without capabilities cannot write another user's files, and git calls their repository dubious.
std::optional<Identity> workspace_owner(const Caller& caller, const Place& place) {
  const auto status = caller.uid == 0 && !place.workspace.empty() ? status_of(place.workspace) : std::nullopt;
  if (!status || status->st_uid == 0) return std::nullopt;
  const std::optional<Account> account = account_of(status->st_uid);
  const gid_t gid = account ? account->gid : status->st_gid;
  // Root's group would open root's files.
  return Identity{status->st_uid, gid != 0 ? gid : status->st_uid};
}

// Service accounts and containers have homes such as "/" and "/usr/sbin", which must stay what they are.
bool can_be_private(const std::string& home) {
  const auto is_or_holds = [&home](std::string_view directory) { return is_within(directory, home); };
  constexpr std::string_view never[] = {"/bin",  "/dev", "/etc",     "/proc",
                                        "/sbin", "/sys", "/usr/bin", "/usr/sbin"};
  const bool is_in_scratch = is_within_any(home, known::scratch_directories);
  if (std::ranges::any_of(known::system_directories, is_or_holds) && home != "/home/linuxbrew") return false;
  return std::ranges::none_of(known::scratch_directories, is_or_holds) &&
         (is_in_scratch || !is_within_any(home, never));
}

PrivateHome private_home(const SandboxSpec& spec, HomeKind kind, const Caller& caller, const HomePaths& home,
                         const tools::Agent* agent) {
  PrivateHome result{.path = can_be_private(home.real()) ? home.real() : "/home/sbx"};
  result.hosts_entries = home.entries();
  if (kind == HomeKind::kept) {
    std::string key = spec.run_as ? cat(spec.place.workspace, '\0', spec.run_as->uid) : spec.place.workspace;
    // Its sign-in is not for the workspace's other runs.
    if (agent != nullptr) key += cat('\0', agent->name);
    result.store = cat(caller.state_dir, "/homes/", sha256_hex(key).substr(0, 24));
  }
  return result;
}

Environment environment_for(const SandboxSpec& spec, const Policy& policy, const Caller& caller,
                            const HomePaths& home) {
  Environment environment = allowed_environment(caller.environment, policy);
  const auto provide = [&](const std::string& name, const std::string& value) {
    if (!policy.env.set.contains(name)) environment[name] = value;
  };
  provide("HOME", spec.home.path == home.real() ? caller.home : spec.home.path);
  if (spec.run_as) {
    for (const char* name : {"USER", "LOGNAME"}) provide(name, user_name(spec.run_as->uid));
  } else if (caller.uid == 0 && !environment.contains("TAR_OPTIONS")) {
    // As root, tar gives files away and fails when it may not.
    provide("TAR_OPTIONS", "--no-same-owner");
  }
  // In a user namespace chown fails with EINVAL, and fakeroot passes over only EPERM.
  if (caller.uid != 0) environment.try_emplace("FAKEROOTDONTTRYCHOWN", "1");
  environment["SBX_NETWORK"] = name_of(policy.network.mode.value);
  return environment;
}

// A project that was entered through a link is named that way in $PWD, and so in arguments.
void keep_spelling_of_directory(SandboxSpec& spec, ViewBuilder& view, const Caller& caller) {
  const std::string spelled = caller.variable("PWD");
  if (!spelled.starts_with('/') || spelled == spec.place.directory || spec.place.workspace.empty()) return;
  const ResolvedPath directory = view.resolve(spelled);
  if (directory.path != spec.place.directory) return;
  view.add_links(directory.links);
  spec.environment["PWD"] = spelled;
}

SettingList restrictions_of(const Policy& policy, const ViewBuilder& view) {
  SettingList all = view.restrictions();
  const FilesystemPolicy& files = policy.filesystem;
  if (files.workspace.value == WorkspaceAccess::read)
    all.push_back({"a read-only workspace", files.workspace.origin});
  if (files.home.value == HomeKind::temporary) all.push_back({"a temporary home", files.home.origin});
  for (const auto& [path, origin] : files.overlay) all.push_back({cat("the overlay on ", path), origin});
  if (policy.network.mode.value != NetworkMode::open)
    all.push_back({"a closed network", policy.network.mode.origin});
  return all;
}

void choose_start(SandboxSpec& spec, const ViewBuilder& view) {
  const Place& place = spec.place;
  if (view.grants_any(place.directory) && spec.files.shows(place.directory)) return;
  if (place.workspace.empty()) {
    spec.starts_in_home = true;
  } else if (!is_within(place.directory, place.workspace)) {
    if (spec.files.shows(place.directory)) return;
    throw Error(cat("cannot start in ", place.directory, ": it lies outside the workspace ", place.workspace),
                "start inside the workspace, or add --read for the directory");
  } else if (place.directory != "/") {
    throw Error(cat("cannot start in ", place.directory, ": a deny rule covers it"),
                "start elsewhere, or change the rule; `sbx doctor` lists the policy files");
  }
}

}  // namespace

SandboxSpec describe_sandbox(const Strings& argv, const Policy& policy, const Caller& caller,
                             const HomePaths& home, const Place& place, const ViewOptions& options) {
  SandboxSpec spec{.argv = argv,
                   .place = place,
                   .run_as = workspace_owner(caller, place),
                   .network = policy.network,
                   .secrets = policy.secrets,
                   .ssh_hosts = policy.ssh.hosts,
                   .limits = policy.limits,
                   .user_namespaces = policy.sandbox.user_namespaces.value};
  spec.host_environment = caller.environment;
  spec.state_dir = caller.state_dir;
  spec.traces_execs = policy.audit.execs.value;
  spec.tool_state = tools::all<&tools::Tool::state>();
  spec.start_up_files = tools::all<&tools::Tool::start_up_files>();
  spec.home = private_home(spec, policy.filesystem.home.value, caller, home, options.agent);
  spec.credentials = home.credentials();
  std::ranges::move(home.candidates(tools::all<&tools::Tool::delicate_directories>()),
                    std::back_inserter(spec.credentials));
  spec.planned_at = std::time(nullptr);
  spec.environment = environment_for(spec, policy, caller, home);
  if (const std::string chosen = caller.variable("TMPDIR"); chosen.starts_with('/') && is_directory(chosen)) {
    spec.host_temp_dir = chosen;
  }

  ViewBuilder view;
  for (const std::string_view directory : known::scratch_directories)
    view.add_scratch(std::string(directory));
  view.add_scratch(spec.home.path);
  view.add_links(view.resolve(caller.home).links);
  keep_spelling_of_directory(spec, view, caller);
  if (policy.profile.value == "ci") make_job_directory(spec, caller, policy);
  add_policy_paths(view, policy.filesystem, spec, options.workspace_origin, home);
  const auto repository = place.workspace.empty() ? std::nullopt : git::find_repository(place.workspace);
  if (repository) {
    const bool is_writable = policy.filesystem.workspace.value == WorkspaceAccess::write;
    grant_repository(view, *repository, place.workspace, is_writable ? Access::write : Access::read);
  }
  const Extras extras(view, home, policy.filesystem);
  add_system_paths(view, caller, policy.network.mode.value);
  const std::vector<GitInput> git_inputs =
      add_git_paths(extras, repository, caller, spec, policy, options.may_overlay);
  add_account(view, spec.run_as ? spec.run_as->uid : caller.uid);
  add_home_paths(view, home);
  add_program_paths(view, spec, home);
  if (policy.profile.value == "ci") add_step_script(view, argv, caller, home);
  add_own_paths(view, caller, policy, place);
  add_installations(extras, spec);
  const std::string libraries =
      policy.env.base.value == EnvBase::usual ? caller.variable("LD_LIBRARY_PATH") : "";
  for (const std::string_view directory : split(libraries, ':')) {
    if (directory.starts_with('/')) extras.offer(directory);
  }
  add_settings(extras, spec, add_caches(extras, spec, policy, options.may_overlay));
  if (options.is_shell) add_start_up_files(extras, spec, policy);
  if (options.agent != nullptr) add_agent_files(extras, spec, *options.agent);
  const SpecialFiles special = grant_special_files(extras, spec, policy);
  spec.files = view.build(spec.notices);
  special.add_to(spec.files);
  add_guarded_paths(spec, view, policy.filesystem);
  add_usual_variables(spec, policy);
  add_caveats(spec, git_inputs);
  spec.out_of_reach = view.out_of_reach();
  spec.restrictions = restrictions_of(policy, view);

  choose_start(spec, view);
  if (!policy.sandbox.image.value.empty()) spec.image = image_for(spec, policy, std::move(view));
  return spec;
}

}  // namespace sbx
