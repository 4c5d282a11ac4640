#pragma once

#include <doctest/doctest.h>
#include <unistd.h>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/sys/files.hpp"
#include "policy/config/load.hpp"
#include "policy/config/sources.hpp"
#include "tests/support/temp_dir.hpp"

namespace sbx::test {

// A caller with a home, a workspace and a system policy of their own.
struct PolicySetup {
  TempDir root;
  Caller caller{.uid = ::geteuid(),
                .home = root / "home",
                .config_dir = root / "home/.config/sbx",
                .state_dir = root / "state",
                .system_policy = root / "etc/policy.toml"};
  Place place{root / "project/src", root / "project"};
  PolicyRequest request;

  PolicySetup() {
    make_directories(place.directory);
    make_directories(caller.home);
  }

  std::string user_file(std::string_view text) const {
    return root.write("home/.config/sbx/policy.toml", text);
  }
  std::string workspace_file(std::string_view text) const { return root.write("project/.sbx.toml", text); }
  std::string system_file(std::string_view text) const { return root.write("etc/policy.toml", text); }
  void named_file(std::string_view text) { request.file = root.write("named.toml", text); }
  void trusted_file(std::string_view text) const {
    record_trust(caller, {Layer::workspace_file, workspace_file(text), sha256_hex(text)});
  }
  void flag(const std::string& key, const std::string& value) {
    request.flags.push_back({key, value, "--flag"});
  }
  void link(std::string_view name, const std::string& target) const {
    REQUIRE(::symlink(target.c_str(), (root / name).c_str()) == 0);
  }

  Policy load() const { return load_policy(request, caller, place); }

  // Empty if the policy loads. The temporary directory is left out of it.
  std::string failure() const {
    try {
      load();
      return {};
    } catch (const Error& error) {
      return replace_all(error.message(), root.path(), "");
    }
  }

  std::string failure_with(const std::string& key, const std::string& value) {
    flag(key, value);
    std::string message = failure();
    request.flags.pop_back();
    return message;
  }
};

inline Strings texts(const SettingList& list) {
  Strings values;
  for (const auto& entry : list) values.push_back(entry.value);
  return values;
}

}  // namespace sbx::test

#define CHECK_MENTIONS(text, part)                         \
  do {                                                     \
    const std::string whole_text = (text);                 \
    CHECK_MESSAGE(mentions(whole_text, part), whole_text); \
  } while (false)
