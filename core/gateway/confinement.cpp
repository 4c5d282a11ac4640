#include "core/gateway/confinement.hpp"

#include <grp.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "core/sys/landlock.hpp"
#include "core/sys/privileges.hpp"
#include "core/sys/seccomp.hpp"

namespace sbx::net {
namespace {

// All of /etc, since a rule on a file would be lost when that is replaced, as resolv.conf often is. Then the
// places of the name services' modules, and of their data.
constexpr const char* resolver_directories[] = {"/etc",           "/lib",       "/lib64",
                                                "/usr/lib",       "/usr/lib64", "/usr/local/lib",
                                                "/nix/store",     "/gnu/store", "/var/lib/libvirt/dnsmasq",
                                                "/var/lib/sss/mc"};
constexpr const char* resolver_sockets[] = {
    "/run/nscd",         "/run/systemd/resolve", "/run/systemd/machine",
    "/run/avahi-daemon", "/run/nslcd",           "/var/lib/sss/pipes"};

// Root owns the secrets in /etc, and needs no capability to read them. The filter forbids changing back.
bool read_as_nobody() {
  constexpr uid_t nobody = 65534;
  ::setgroups(0, nullptr);
  ::setfsgid(nobody);
  ::setfsuid(nobody);
  // A change of ids resets this.
  ::prctl(PR_SET_DUMPABLE, 0);
  // It reports no failure, but gives the id in force.
  return static_cast<uid_t>(::setfsuid(nobody)) == nobody;
}

}  // namespace

std::string confine_files() {
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) throw system_error("give up new privileges", errno);
  // Without Landlock, the backend declares the gap of that name.
  landlock::Ruleset ruleset(landlock::running_abi().present());
  const auto allow = [&ruleset](const std::string& path, std::uint64_t rights) {
    if (const auto real = real_path(path)) ruleset.allow(*real, rights);
  };
  for (const char* directory : resolver_directories) allow(directory, landlock::read_file);
  for (const char* directory : resolver_sockets) allow(directory, landlock::resolve_unix);
  // Often a link into /run, to a file that is replaced there.
  const std::string settings = real_path("/etc/resolv.conf").value_or("");
  const std::string directory(parent_path(settings));
  allow(is_below(directory, "/run") ? directory : settings, landlock::read_file);
  ruleset.enforce();
  if (::geteuid() != 0 || read_as_nobody()) return {};
  // In a user namespace that root does not own, root is an ordinary user of the host.
  const auto secrets = status_of("/etc");
  return secrets && secrets->st_uid == 0
             ? "no user nobody is mapped here, so the network's gateway can read root's files in /etc"
             : "";
}

// D-Bus or an engine's socket would start any program. So where Landlock cannot keep it to the name services'
// sockets, it gets no Unix socket at all, and the resolver falls back to files and DNS.
void confine_system_calls() {
  install_gateway_filter(landlock::running_abi().governs_unix_sockets() ? NewSockets::any
                                                                        : NewSockets::internet);
}

void confine_agent() {
  drop_privileges(std::nullopt);
  landlock::Ruleset(landlock::running_abi().present()).enforce();
  install_gateway_filter(NewSockets::none);
}

}  // namespace sbx::net
