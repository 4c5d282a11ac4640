#include "tests/support/users.hpp"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "core/base/error.hpp"

namespace sbx::test {

User user_without_account() {
  uid_t id = 54321;
  while (::getpwuid(id) != nullptr) ++id;
  return {id, id};
}

User ordinary_user() {
  if (::geteuid() != 0) return {::geteuid(), ::getegid()};
  const passwd* first = ::getpwuid(1000);
  return first != nullptr ? User{first->pw_uid, first->pw_gid} : user_without_account();
}

std::vector<User> available_users() {
  if (::geteuid() != 0) return {ordinary_user()};
  return {User{}, ordinary_user()};
}

ActingAs::ActingAs(User user) : switched_(user.uid != ::geteuid()) {
  if (switched_ && (::setgroups(0, nullptr) != 0 || ::setresgid(user.gid, user.gid, user.gid) != 0 ||
                    ::setresuid(user.uid, user.uid, 0) != 0)) {
    throw system_error("act as another user", errno);
  }
}

ActingAs::~ActingAs() {
  if (switched_ && (::setresuid(0, 0, 0) != 0 || ::setresgid(0, 0, 0) != 0)) std::abort();
}

}  // namespace sbx::test
