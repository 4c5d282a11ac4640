#include "backends/common/mounted_view.hpp"

#include <fcntl.h>

#include "backends/common/launch.hpp"
#include "core/base/path.hpp"
#include "core/sys/beneath.hpp"
#include "core/sys/files.hpp"
#include "core/sys/landlock.hpp"
#include "core/sys/privileges.hpp"

namespace sbx {
namespace {

// Rules on files forbid all mounting, which is what a command wants its own namespaces for.
bool landlock_governs_files(const SandboxSpec& spec) {
  return landlock::running_abi().allows_reparenting() && !spec.user_namespaces;
}

bool landlock_governs_sockets(const SandboxSpec& spec) {
  return landlock_governs_files(spec) && landlock::running_abi().governs_unix_sockets();
}

Strings listening_sockets() {
  const std::string table = read_file("/proc/net/unix", 64 << 20).value_or("");
  Strings sockets;
  for (const std::string_view line : split(table, '\n')) {
    const std::size_t start = line.find(" /");
    const auto path =
        start == std::string_view::npos ? std::nullopt : real_path(std::string(line.substr(start + 1)));
    const auto status = path && !contains(sockets, *path) ? status_of(*path) : std::nullopt;
    if (status && S_ISSOCK(status->st_mode)) sockets.push_back(*path);
  }
  return sockets;
}

HostFacts host_facts(const SandboxSpec& spec, std::string_view backend) {
  return {.terminal = terminal_on(spec.streams),
          .sockets = landlock_governs_sockets(spec) ? Strings() : listening_sockets(),
          .runs_as_root = ::geteuid() == 0 && !spec.run_as,
          .has_gateway = spec.gateway.is_wanted && can_have_gateway(backend)};
}

}  // namespace

MountedView::MountedView(const SandboxSpec& spec, std::string_view backend, bool keeps_home)
    : launch(launch_for(spec, backend)),
      rules{.governs_files = landlock_governs_files(spec),
            .shut = {.namespaces = !spec.user_namespaces, .watches_files = spec.traces_files}},
      plan(plan_mounts(spec, host_facts(spec, backend))) {
  launch.watched = spec.watched;
  shield_callers_group(landlock::running_abi(), launch, rules.shut);
  for (const PathRule& rule : spec.files.rules) {
    if (rule.access == Access::write || rule.access == Access::scratch) rules.writable.push_back(rule.path);
  }
  const auto step = std::ranges::find(plan, MountStep::Kind::home, &MountStep::kind);
  if (keeps_home && step != plan.end())
    step->source = home.emplace(spec, "mounted", placed_in_home(plan, spec)).path();
}

void MountedView::furnish_home(const std::string& directory, const SandboxSpec& spec) {
  const Fd opened = open_without_links(AT_FDCWD, directory);
  std::erase_if(plan, [&](const MountStep& step) {
    if (step.ground != MountStep::Ground::home) return false;
    const std::string_view name = relative_to(step.target, spec.home.path);
    if (step.kind == MountStep::Kind::link) {
      place_link(opened.get(), name, step.source);
      return true;
    }
    step.is_directory ? place_directory(opened.get(), name) : place_empty_file(opened.get(), name);
    return false;
  });
}

Fd confine_within_mounts(const InnerRules& rules, const std::optional<Identity>& user) {
  using Governs = landlock::Ruleset::Governs;
  landlock::Ruleset ruleset(landlock::running_abi(), rules.governs_files
                                                         ? Governs::everything
                                                         : Governs::signals_and_abstract_sockets);
  for (const std::string& path : rules.readable) ruleset.allow(path, landlock::read_rights);
  // Each open asks whether the file may be truncated too, and looks at the directories above it until one
  // says yes. Here the mount forbids that anyway.
  for (const std::string& path : rules.sealed)
    ruleset.allow(path, landlock::read_rights | landlock::truncate);
  for (const std::string_view name : basic_devices)
    ruleset.allow(cat("/dev/", name), landlock::device_rights);
  for (const char* terminals : {"/dev/console", "/dev/pts"})
    ruleset.allow(terminals, landlock::device_rights);
  ruleset.allow("/proc", landlock::write_file | landlock::truncate);
  for (const std::string& path : rules.writable) ruleset.allow(path, landlock::write_rights);
  ruleset.allow_standard_streams();

  drop_privileges(user);
  ruleset.enforce();
  return install_filter(rules.shut);
}

void add_gaps_of_helper(GapList& gaps, const SandboxSpec& spec) {
  for (const PathRule& pin : spec.files.pinned) {
    if (!pin.is_directory)
      gaps.add("protected-links", pin.origin, cat("keeping the link ", pin.path, " in place"));
  }
  gaps.add("stream-metadata");
  if (!spec.files.git_configs.empty()) gaps.add("git-config");
  add_gaps_of_mounts(gaps, spec);
}

void add_gaps_of_mounts(GapList& gaps, const SandboxSpec& spec) {
  if (!landlock_governs_files(spec)) gaps.add("landlock");
  if (!landlock_governs_sockets(spec)) gaps.add("host-sockets");
  if (!can_trace_execs()) gaps.add("exec-trace");
}

}  // namespace sbx
