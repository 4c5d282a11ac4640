#include "core/inside/host_faults.hpp"

#include <sys/prctl.h>

#include <cerrno>
#include <cstdlib>

#include "core/sys/files.hpp"

namespace sbx::native {
namespace {

bool setting_is(const char* name, std::string_view value) {
  return trim(read_file(cat("/proc/sys/", name)).value_or("")) == value;
}

std::string cure_for_refused_namespace(int error) {
  if (error == EINVAL) return "use a kernel built with user, pid, IPC and network namespaces";
  if (error == ENOSPC || error == EUSERS) return "raise the sysctl user.max_user_namespaces and its siblings";
  if (std::getenv("SBX_RUN_ID") != nullptr)
    return "an outer sbx forbids them: set sandbox.user_namespaces = true for it";
  if (setting_is("kernel/unprivileged_userns_clone", "0"))
    return "set the sysctl kernel.unprivileged_userns_clone to 1";
  if (::prctl(PR_GET_SECCOMP) > 0) {
    return "a seccomp filter forbids them, as in Docker: start the container with --security-opt "
           "seccomp=unconfined "
           "--security-opt apparmor=unconfined --security-opt systempaths=unconfined";
  }
  return "allow unprivileged user namespaces, and run sbx outside any chroot";
}

std::string cure_for(Step step, int error) {
  if (step == Step::user_namespace) return cure_for_refused_namespace(error);
  if (error == ENOSYS) return "use Linux 5.12 or later, and a container profile that knows its mount calls";
  if (step == Step::proc) {
    return "parts of /proc are covered, as in a container: start it with --security-opt unmask=ALL (Podman) "
           "or "
           "--security-opt systempaths=unconfined (Docker)";
  }
  if (step == Step::pivot && error == EINVAL) return "run sbx from a real root file system, not an initramfs";
  return "the host lets a user namespace be made but not used, as AppArmor does on Ubuntu: install sbx under "
         "/usr/local, "
         "and run `sudo /usr/local/share/sbx/apparmor-profile load`; the .deb does both";
}

}  // namespace

void fail(Step step, int error) {
  constexpr std::array<std::string_view, 6> actions{"make a user namespace",
                                                    "map the user into the namespace",
                                                    "set up the network namespace",
                                                    "mount in the user namespace",
                                                    "mount /proc",
                                                    "change to the sandbox's root"};
  const Error failure = system_error(actions[static_cast<std::size_t>(step)], error);
  if (error == ENOMEM || error == EAGAIN || error == EMFILE || error == ENFILE) {
    throw Error(failure.what(), "free some memory, processes or descriptors, and try again");
  }
  throw Unavailable(failure.what(), cure_for(step, error));
}

}  // namespace sbx::native
