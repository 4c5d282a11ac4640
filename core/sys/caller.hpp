#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace sbx {

using Environment = std::map<std::string, std::string, std::less<>>;

// Who started sbx, and where their files are. Paths are absolute.
struct Caller {
  uid_t uid = 0;
  gid_t gid = 0;
  Environment environment;
  std::string home;        // as $HOME spells it
  std::string config_dir;  // holds the user's policy.toml
  std::string state_dir;   // holds private homes, trust records and, unless policy moves it, the audit log
  std::string system_policy = "/etc/sbx/policy.toml";

  // Empty when unset.
  std::string variable(std::string_view name) const {
    const auto found = environment.find(name);
    return found == environment.end() ? std::string() : found->second;
  }
};

// Where a command is run. Paths are absolute and hold no symbolic links.
struct Place {
  std::string directory;
  std::string workspace;  // empty where the directory may not be one, such as in home itself
};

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
