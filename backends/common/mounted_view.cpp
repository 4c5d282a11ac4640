#include "backends/common/mounted_view.hpp"

#include <fcntl.h>

#include "backends/common/launch.hpp"
#include "core/base/path.hpp"
#include "core/sys/beneath.hpp"
#include "core/sys/files.hpp"
#include "core/sys/landlock.hpp"
#include "core/sys/privileges.hpp"
#include "core/sys/streams.hpp"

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

std::string terminal_on(const Streams& streams) {
  for (const int stream : streams.standard) {
    if (const auto path = ::isatty(stream) != 0 ? path_of_stream(stream) : std::nullopt) return *path;
  }
  return {};
}

}  // namespace

MountedView::MountedView(const SandboxSpec& spec, const Backend& backend, bool keeps_home)
    : launch(launch_for(spec, backend)),
      plan(plan_mounts(
          spec, {.terminal = terminal_on(spec.streams),
                 .sockets = landlock_governs_sockets(spec) ? Strings() : listening_sockets(),
                 .runs_as_root = ::geteuid() == 0 && !spec.run_as,
                 .answers_lookups = launch.shares_network_with_gateway ||
                                    (spec.gateway.refuses_lookups && backend.abilities.sees_lookups)})) {
  launch.watched = spec.watched;
  launch.has_own_mounts = true;
  launch.has_private_network = spec.network.mode.value != NetworkMode::open;
  launch.confinement->governs_files = landlock_governs_files(spec);
  allow_only_kernel_files();
  allow("/", landlock::read_rights);
  for (const PathRule& rule : spec.files.rules) {
    if (rule.access == Access::write || rule.access == Access::scratch || rule.overlay != Overlay::none)
      allow(rule.path, landlock::write_rights);
  }
  allow_special_files(launch, spec.files);
  const auto step = std::ranges::find(plan, MountStep::Kind::home, &MountStep::kind);
  if (!keeps_home || step == plan.end()) return;
  step->source = home.emplace(spec, "mounted", placed_in_home(plan, spec)).path();
  if (!*home) return;
  HomeStore::Copies copies;
  std::erase_if(plan, [&](const MountStep& one) {
    if (one.kind != MountStep::Kind::content || !one.is_writable) return false;
    copies.emplace(relative_to(one.target, spec.home.path), one.source);
    return true;
  });
  home->place_copies(copies, spec.run_as);
}

void MountedView::populate_home(const std::string& directory, const SandboxSpec& spec) {
  const Fd opened = open_without_links(AT_FDCWD, directory);
  std::erase_if(plan, [&](const MountStep& step) {
    if (step.ground != MountStep::Ground::home) return false;
    const std::string_view name = relative_to(step.target, spec.home.path);
    if (step.kind == MountStep::Kind::link) {
      place_link(opened.get(), name, step.source);
      return true;
    }
    if (step.kind == MountStep::Kind::content && step.is_writable) {
      place_file(opened.get(), name, step.source);
      return true;
    }
    step.is_directory ? place_directory(opened.get(), name) : place_empty_file(opened.get(), name);
    return false;
  });
}

void MountedView::allow_only_kernel_files() {
  launch.confinement->paths.clear();
  for (const std::string_view name : basic_devices) allow(cat("/dev/", name), landlock::device_rights);
  for (const char* terminals : {"/dev/console", "/dev/pts"}) allow(terminals, landlock::device_rights);
  allow("/proc", landlock::write_file | landlock::truncate);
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
  if (!can_have_listener()) gaps.add("exec-trace");
}

}  // namespace sbx
