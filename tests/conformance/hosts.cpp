#include "tests/conformance/hosts.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cstddef>
#include <cstdint>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "core/sys/fd.hpp"
#include "core/sys/files.hpp"

namespace sbx::test {
namespace {

// Fails the call NUMBER; with FLAGS, only when its first argument has one of them.
void fail_call(long number, int error, std::uint32_t flags = 0) {
  const std::uint8_t skip_without_flags = flags == 0 ? 0 : 1;
  std::vector<sock_filter> filter{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<std::uint32_t>(number), 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args)),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, flags, 0, skip_without_flags),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | static_cast<std::uint32_t>(error)),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
    throw system_error("install a seccomp filter", errno);
  }
}

void write_own_setting(const std::string& name, const std::string& value) {
  const Fd file(::open(("/proc/self/" + name).c_str(), O_WRONLY | O_CLOEXEC));
  if (!file || !write_all(file.get(), value)) throw system_error("write " + name, errno);
}

void enter_own_mount_namespace() {
  const uid_t uid = ::getuid();
  const gid_t gid = ::getgid();
  const bool is_root = ::seteuid(0) == 0;
  if (::unshare(CLONE_NEWNS | (is_root ? 0 : CLONE_NEWUSER)) != 0) throw system_error("unshare", errno);
  if (!is_root) {
    write_own_setting("setgroups", "deny");
    write_own_setting("uid_map", cat(uid, ' ', uid, " 1"));
    write_own_setting("gid_map", cat(gid, ' ', gid, " 1"));
  }
  if (::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) {
    throw system_error("make the mounts private", errno);
  }
}

void cover_with_empty_directory(const std::string& directory) {
  enter_own_mount_namespace();
  if (::mount("tmpfs", directory.c_str(), "tmpfs", 0, "mode=755") != 0) {
    throw system_error("cover " + directory, errno);
  }
}

}  // namespace

void fail_calls(const std::vector<long>& numbers, int error) {
  for (const long number : numbers) fail_call(number, error);
}

void refuse_namespaces() {
  constexpr std::uint32_t any = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC;
  fail_call(SYS_clone, EPERM, any);
  fail_call(SYS_unshare, EPERM, any);
  // A filter cannot see clone3's flags, so container engines have it fall back to clone.
  fail_call(__NR_clone3, ENOSYS);
}

void refuse_mounts() {
  fail_calls({SYS_mount, __NR_fsopen, __NR_fsmount, __NR_open_tree, __NR_move_mount, __NR_mount_setattr},
             EACCES);
}

void cover_part_of_proc() { cover_with_empty_directory("/proc/tty"); }

void remove_landlock() {
  fail_calls({__NR_landlock_create_ruleset, __NR_landlock_add_rule, __NR_landlock_restrict_self}, ENOSYS);
}

void overlay_file(const std::string& directory, const std::string& name, const std::string& content,
                  unsigned mode) {
  cover_with_empty_directory(directory);
  replace_file(join_path(directory, name), content, mode);
}

void overlay_directory(const std::string& directory, const std::string& layer) {
  enter_own_mount_namespace();
  if (::mount("overlay", directory.c_str(), "overlay", 0, cat("lowerdir=", layer, ':', directory).c_str()) !=
      0)
    throw system_error("lay an overlay over " + directory, errno);
}

long kernel_landlock_abi() {
  constexpr unsigned ask_for_version = 1;
  return std::max(0L, ::syscall(__NR_landlock_create_ruleset, nullptr, 0, ask_for_version));
}

}  // namespace sbx::test
