#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/support/process.hpp"
#include "tests/support/record.hpp"
#include "tests/support/temp_dir.hpp"
#include "tests/support/users.hpp"

namespace sbx::test {

// What a file holds that a command must not get to see.
inline const std::string canary = "canary-5be1c0de";

// One user's little machine, with a clean environment and sbx on PATH. It lies under /var/tmp:
//
//   project/   the workspace, where commands start and relative paths begin
//   home/      $HOME, with sbx's configuration and state in their usual places
//   other/     somebody else's business
//
// All its files and processes go when it does.
class Fixture {
  const std::string tools_;
  const ActingAs acting_;
  const TempDir directory_{"/var/tmp"};

 public:
  explicit Fixture(User who = ordinary_user());
  ~Fixture();

  const User user;
  const std::string root = directory_.path();
  const std::string workspace = root + "/project";
  const std::string home = root + "/home";
  const std::string other = root + "/other";
  const std::string state = home + "/.local/state/sbx";
  const std::string user_policy = home + "/.config/sbx/policy.toml";
  Launch launch;

  std::string path(std::string_view name) const;
  // These make the directories on the way, and give the absolute path.
  std::string write(std::string_view name, std::string_view content, mode_t mode = 0644) const;
  std::string plant(std::string_view name) const { return write(name, canary + "\n"); }
  std::string program(std::string_view name, std::string_view script) const;
  std::string enter(std::string_view name);
  // Empty if there is no such file.
  std::string read(std::string_view name) const;
  bool has(std::string_view name) const;
  // Text that changes when anything at or below NAME does.
  std::string snapshot(std::string_view name) const;

  Result exec(const Strings& argv, std::string_view input = {}) const;
  Result outside(const std::string& script) const { return exec({"sh", "-ec", script}); }
  // Runs SCRIPT outside any sandbox and throws if it fails.
  void set_up(const std::string& script) const;
  // A git repository with one commit.
  void repository(std::string_view name = ".") const;

  Result sbx(const Strings& arguments) const;
  // Newest first.
  std::vector<Record> audit() const;
};

Strings operator+(Strings first, const Strings& second);
// One word for sh.
std::string sh_word(std::string_view text);

}  // namespace sbx::test
