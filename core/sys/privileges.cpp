#include "core/sys/privileges.hpp"

#include <grp.h>
#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace sbx {
namespace {

using Capabilities = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;

void exchange_capabilities(long call, Capabilities& sets) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  if (::syscall(call, &header, sets.data()) != 0) throw system_error("change capabilities", errno);
}

Error cannot_become(const Identity& user, int error) {
  return system_error(cat("become the workspace's owner, user ", user.uid), error,
                      "run sbx as that user, or in a workspace of your own");
}

}  // namespace

void create_files_as(const Identity& user) {
  ::setfsgid(user.gid);
  ::setfsuid(user.uid);
  // It reports no errors, but returns the id that was in force.
  if (static_cast<uid_t>(::setfsuid(user.uid)) != user.uid) throw cannot_become(user, EPERM);
  Capabilities sets{};
  exchange_capabilities(SYS_capget, sets);
  for (auto& set : sets) set.effective = set.permitted;
  exchange_capabilities(SYS_capset, sets);
}

void with_files_of(const std::optional<Identity>& user, const std::function<void()>& work) {
  if (!user) return work();
  const Identity own{::geteuid(), ::getegid()};
  create_files_as(*user);
  try {
    work();
  } catch (...) {
    create_files_as(own);
    throw;
  }
  create_files_as(own);
}

namespace {

bool use_capabilities(bool are_used) noexcept {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  static Capabilities sets{};
  static const bool is_known = ::syscall(SYS_capget, &header, sets.data()) == 0;
  for (auto& set : sets) set.effective = are_used ? set.permitted : 0;
  return is_known && ::syscall(SYS_capset, &header, sets.data()) == 0;
}

bool has_capabilities() {
  Capabilities sets{};
  exchange_capabilities(SYS_capget, sets);
  return std::ranges::any_of(sets, [](const auto& set) { return set.permitted != 0; });
}

}  // namespace

BorrowedIdentity::BorrowedIdentity(const std::optional<Identity>& user) {
  static const bool is_privileged = has_capabilities();
  is_borrowed_ = is_privileged;
  if (!is_borrowed_) return;
  if (user) own_ = {::geteuid(), ::getegid()};
  if (user && (::setgroups(0, nullptr) != 0 || ::setegid(user->gid) != 0 || ::seteuid(user->uid) != 0))
    throw cannot_become(*user, errno);
  // A change of ids resets this.
  if (user) ::prctl(PR_SET_DUMPABLE, 0);
  if (!use_capabilities(false)) throw system_error("change capabilities", errno);
}

BorrowedIdentity::~BorrowedIdentity() {
  if (!is_borrowed_) return;
  const int saved = errno;
  if (own_ && (::seteuid(own_->uid) != 0 || ::setegid(own_->gid) != 0)) std::abort();
  use_capabilities(true);
  if (own_) ::prctl(PR_SET_DUMPABLE, 0);
  errno = saved;
}

void empty_bounding_set() {
  // Reading fails past the last capability. Dropping is slow, and fails without CAP_SETPCAP, for which
  // no_new_privs makes up.
  for (int capability = 0, is_held = 0; (is_held = ::prctl(PR_CAPBSET_READ, capability)) >= 0; ++capability) {
    if (is_held == 1 && ::prctl(PR_CAPBSET_DROP, capability) != 0) return;
  }
}

void drop_privileges(const std::optional<Identity>& user) {
  empty_bounding_set();
  if (user) {
    if (::setgroups(0, nullptr) != 0 || ::setresgid(user->gid, user->gid, user->gid) != 0 ||
        ::setresuid(user->uid, user->uid, user->uid) != 0) {
      throw cannot_become(*user, errno);
    }
  }
  Capabilities sets{};
  exchange_capabilities(SYS_capset, sets);
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) throw system_error("give up new privileges", errno);

  if (has_capabilities()) throw Error("capabilities remain after dropping them");
}

}  // namespace sbx
