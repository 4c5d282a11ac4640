#include "core/model/backend.hpp"
#include "core/sys/seccomp.hpp"

namespace sbx {
namespace {

constexpr std::string_view use_native = "use the native backend";

}  // namespace

std::span<const Gap> all_gaps() {
  static const Gap gaps[] = {
      {"sandbox", "there is no sandbox: the command can do all that you can", "use a backend that confines"},
      {"protected-paths", "protected paths, such as git's hooks, can be changed until the run ends",
       use_native},
      {"denied-paths", "denied paths inside writable ones, or that an engine always shows, are not hidden",
       use_native},
      {"tmp", "/tmp and /var/tmp cannot be used; $TMPDIR is private instead",
       "use the native backend, or share the host's with --write /tmp"},
      {"home-path", "$HOME has another path", use_native},
      {"account",
       "your account is not in /etc/passwd, and its name service is out of reach, so whoami and ssh do not "
       "know you",
       use_native},
      {"shared-memory", "/dev/shm is the host's and under no limit, and System V IPC cannot be used",
       use_native},
      {"loopback", "with the network off, loopback is off too", use_native},
      {"shared-loopback", "the host's programs can connect to the command's servers", use_native},
      {"ptys", "new pseudo-terminals cannot be opened by name", use_native},
      {"processes", "the host's processes can be seen, and the priorities of yours changed", use_native},
      {"metadata", "hidden files can be looked up, and the modes and times of yours changed", use_native},
      {"signals", "your other processes can be sent signals, sbx among them", "use Linux 6.12 or later"},
      {"unix-sockets", "Unix sockets cannot be used, other than connected stream pairs",
       "use Linux 7.1 or later"},
      {"unix-datagrams", "Unix sockets cannot carry datagrams", "use Linux 7.1 or later"},
      {"host-sockets",
       "a host socket in a visible directory can be reached, unless it was bound there by its full path "
       "before the run; so can an abstract one when the network is open",
       "use Linux 7.1 or later, with sandbox.user_namespaces off"},
      {"rename", "files cannot be moved or linked between directories, only copied",
       "use Linux 5.19 or later"},
      {"landlock",
       "Landlock does not back up the mounts, so FIFOs in read-only directories can be written; without any "
       "Landlock, the gateway can also read your files",
       "use Linux 5.19 or later, with landlock in its lsm= list"},
      {"protected-links", "a link on the way to a protected or denied path can be replaced", use_native},
      {"stream-metadata",
       "the modes and times of files given as standard streams can be changed, and by root those of the "
       "devices in /dev",
       use_native},
      {"terminal",
       "the command has a terminal of its own, and only when both stdin and stdout are yours; else it cannot "
       "open "
       "/dev/tty, and is not stopped for reading from the background",
       use_native},
      {"pinned-rename",
       "files cannot be moved or linked into or out of a directory that holds a protected or denied path, "
       "such "
       "as .git, only copied",
       use_native},
      {"links", "a symbolic link on the way to a visible path is not there, unless it lies in home or /tmp",
       "name the path that it leads to"},
      {"git-config", "git's config is read-only, so remotes and tracking branches cannot be saved",
       use_native},
      {"box-path", "in a box, the command works at another path than the workspace's", use_native},
      {"descriptors", "only the standard streams can be handed to the command", use_native},
      {"var-tmp", "/var/tmp cannot be used", use_native},
      {"undo", "what the command changes is not recorded, and cannot be undone", use_native},
      {"exec-trace", "the programs that the command starts are neither recorded nor judged",
       "leave audit.execs on, and use a backend that confines, outside any other sandbox that listens to "
       "system calls"},
      {"network-allowlist", "the network can only be off or open, and stays off",
       "use the native, landlock or bubblewrap backend, or set network.mode to off or open"},
      {"network-deny", "single hosts cannot be denied on an open network",
       "use --allow-host '*' instead of an open network"},
      {"publish", "ports cannot be published",
       "use the native, landlock or bubblewrap backend, or --net open"},
      {"special-files", "sockets and devices of the host cannot be granted, nor an agent that signs",
       "use the native, landlock or bubblewrap backend"},
      {"secrets", "secrets and logins cannot be put into requests, so the command gets none",
       "use the native, landlock or bubblewrap backend, and no open network"},
  };
  return gaps;
}

std::string_view cause_of(const Gap& gap) {
  constexpr std::string_view need_listener[] = {
      "denied-paths", "tmp",        "account",           "shared-memory", "loopback", "unix-sockets",
      "undo",         "exec-trace", "network-allowlist", "publish",       "secrets"};
  return contains(need_listener, gap.id) && !can_have_listener() ? why_no_listener() : "";
}

void GapList::add(std::string_view id, const Origin& origin, const std::string& what) {
  auto gap = std::ranges::find(gaps_, id, &Gap::id);
  if (gap == gaps_.end()) gap = gaps_.insert(gap, *std::ranges::find(all_gaps(), id, &Gap::id));
  if (origin.layer != Layer::built_in && !(gap->request && gap->request->origin.is_request()))
    gap->request = {what, origin};
}

std::vector<Gap> Backend::gaps(const SandboxSpec& spec) const {
  GapList list;
  add_gaps(list, spec);
  if (spec.undo_request && list.has("exec-trace")) list.add("undo", *spec.undo_request, "recording changes");
  // Whoever reads the log must not take a run without execs for one that started nothing.
  if (!spec.traces_execs) list.add("exec-trace");
  const NetworkPolicy& network = spec.network;
  const NetworkMode mode = network.mode.value;
  const bool is_served = network.needs_gateway() && abilities.has_gateway;
  if (mode == NetworkMode::allowlist && !is_served) {
    list.add("network-allowlist", network.allow.empty() ? network.mode.origin : network.allow[0].origin,
             "a network allowlist");
  }
  if (mode == NetworkMode::open && !network.deny.empty())
    list.add("network-deny", network.deny[0].origin, "network.deny");
  if (mode != NetworkMode::open && !network.publish.empty() && !is_served)
    list.add("publish", network.publish[0].origin, "network.publish");
  for (const auto& [variable, secret] : spec.secrets) {
    if (mode != NetworkMode::off && !is_served)
      list.add("secrets", secret.from.origin, cat("the secret ", variable));
  }
  for (const auto& [host, origin] : mode != NetworkMode::off && !is_served ? network.login : SettingList())
    list.add("secrets", origin, cat("the login to ", host));
  for (const auto& [host, origin] :
       mode != NetworkMode::off && !abilities.has_gateway ? spec.ssh_hosts : SettingList())
    list.add("secrets", origin, cat("the ssh login to ", host));
  for (const auto& request : {spec.socket_request, spec.device_request}) {
    if (request && abilities.confines && !abilities.grants_special_files)
      list.add("special-files", request->origin, request->value);
  }
  return list.take();
}

}  // namespace sbx
