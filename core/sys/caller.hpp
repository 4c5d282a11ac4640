#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "core/model/caller.hpp"

namespace sbx {

struct Account {
  std::string name;
  gid_t gid = 0;
  std::string home;
  // For one that is not in /etc/passwd, but comes from LDAP or the like: the line that it would have there.
  std::string passwd_line;
};

std::optional<Account> account_of(uid_t uid);
// The number, for a user without an account.
std::string user_name(uid_t uid);

Caller current_caller();
std::string current_directory();

}  // namespace sbx
