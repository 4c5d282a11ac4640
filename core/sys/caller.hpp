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
};

std::optional<Account> account_of(uid_t uid);
// The number, for a user without an account.
std::string user_name(uid_t uid);

Caller current_caller();
std::string current_directory();

}  // namespace sbx
