#include "core/sys/caller.hpp"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/base/text.hpp"

namespace sbx {
namespace {

Account account_from(const passwd& entry) { return {entry.pw_name, entry.pw_gid, entry.pw_dir}; }

// The name service is slow to start, and most users are in the file.
std::optional<Account> look_up(uid_t uid) {
  std::optional<Account> account;
  if (std::FILE* file = std::fopen("/etc/passwd", "re")) {
    for (const passwd* entry = nullptr; !account && (entry = ::fgetpwent(file)) != nullptr;) {
      if (entry->pw_uid == uid) account = account_from(*entry);
    }
    std::fclose(file);
  }
  const passwd* entry = account ? nullptr : ::getpwuid(uid);
  if (entry == nullptr) return account;
  account = account_from(*entry);
  const auto field = [](const char* text) {
    return replace_all(replace_all(text ? text : "", ":", " "), "\n", " ");
  };
  account->passwd_line =
      cat(field(entry->pw_name), ":x:", uid, ':', entry->pw_gid, ':', field(entry->pw_gecos), ':',
          field(entry->pw_dir), ':', field(entry->pw_shell), '\n');
  return account;
}

std::string home_of(const Caller& caller) {
  std::string home = caller.variable("HOME");
  if (!home.starts_with('/')) home = account_of(caller.uid).value_or(Account{}).home;
  return home.starts_with('/') ? absolute_path(home, "/") : "/nonexistent";
}

// The XDG specification has relative values ignored.
std::string xdg_directory(const Caller& caller, std::string_view variable, std::string_view under_home) {
  const std::string base = caller.variable(variable);
  return absolute_path("sbx", base.starts_with('/') ? base : join_path(caller.home, under_home));
}

}  // namespace

std::optional<Account> account_of(uid_t uid) {
  static std::map<uid_t, std::optional<Account>> known;
  const auto found = known.find(uid);
  return found != known.end() ? found->second : known[uid] = look_up(uid);
}

std::string user_name(uid_t uid) {
  const std::optional<Account> account = account_of(uid);
  return account ? account->name : std::to_string(uid);
}

Caller current_caller() {
  Caller caller{.uid = ::geteuid(), .gid = ::getegid()};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::size_t equals = variable.find('=');
    if (equals != std::string_view::npos) {
      caller.environment.emplace(variable.substr(0, equals), variable.substr(equals + 1));
    }
  }
  caller.home = home_of(caller);
  caller.config_dir = xdg_directory(caller, "XDG_CONFIG_HOME", ".config");
  const std::string chosen = caller.variable("SBX_STATE_DIR");
  caller.state_dir = chosen.empty()
                         ? xdg_directory(caller, "XDG_STATE_HOME", ".local/state")
                         : absolute_path(chosen, chosen.starts_with('/') ? "/" : current_directory());
  return caller;
}

std::string current_directory() {
  std::array<char, PATH_MAX> path;
  if (::getcwd(path.data(), path.size()) == nullptr) {
    throw system_error("find the current directory", errno, "change to one that exists");
  }
  return path.data();
}

}  // namespace sbx
