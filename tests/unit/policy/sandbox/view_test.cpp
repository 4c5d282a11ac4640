#include <doctest/doctest.h>
#include <unistd.h>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "policy/sandbox/describe.hpp"
#include "policy/sandbox/glob_walk.hpp"
#include "policy/sandbox/place.hpp"
#include "tests/support/temp_dir.hpp"

namespace sbx {
namespace {

const Origin from_file{Layer::user_file, "policy.toml", 1};
const Origin from_flag{Layer::flag, "--flag"};

struct Project {
  test::TempDir root;
  Caller caller{.uid = ::geteuid(),
                .environment = {{"PATH", "/usr/bin"}, {"DEPLOY_TOKEN", "x"}, {"LC_TIME", "C"}},
                .home = root / "home",
                .config_dir = root / "home/.config/sbx",
                .state_dir = root / "home/.local/state/sbx"};
  Policy policy;

  Project() {
    for (const char* file :
         {"ws/.git/config", "ws/.git/hooks/sample", "ws/a/b/c", "other/file", "home/.ssh/key"})
      root.write(file, "");
  }

  Setting<std::string> rule(std::string_view name, const Origin& origin) const {
    return {escape_glob(root / name), origin};
  }
  SandboxSpec spec() const {
    return describe_sandbox({"true"}, policy, caller, HomePaths(caller), {root / "ws", root / "ws"}, {});
  }

  std::string access(std::string_view name) const {
    const SandboxSpec described = spec();
    const PathRule* deciding = described.files.rule_for(root / name);
    return deciding == nullptr || deciding->access == Access::scratch
               ? "hidden"
               : std::string(name_of(deciding->access));
  }
};

}  // namespace

TEST_CASE_FIXTURE(Project, "the ceiling's bound on reading holds for caches and installations") {
  for (const char* file : {"ws/Cargo.toml", "home/.cargo/registry/crate", "other/bin/tool", "other/lib/code"})
    root.write(file, "");
  caller.environment["PATH"] = root / "other/bin";
  const auto shows = [this](std::string_view name) {
    return describe_sandbox({"true"}, policy, caller, HomePaths(caller), {root / "ws", root / "ws"},
                            {.may_overlay = true})
        .files.shows(root / name);
  };
  CHECK(shows("home/.cargo/registry/crate"));
  CHECK(shows("other/lib/code"));
  policy.filesystem.readable = Strings{escape_glob(root / "other")};
  CHECK_FALSE(shows("home/.cargo/registry/crate"));
  CHECK(shows("other/lib/code"));
  policy.filesystem.readable = Strings();
  CHECK_FALSE(shows("other/lib/code"));
}

TEST_CASE_FIXTURE(Project, "by default the workspace is writable, less what steers git") {
  CHECK(access("ws/a/b") == "write");
  CHECK(access("ws/.git/hooks/new") == "protect");
  CHECK(access("other/file") == "hidden");
  CHECK(spec().files.pinned.at(0).path == root / "ws/.git");
  CHECK(contains(spec().files.absent_protected, root / "ws/.git/commondir"));
  policy.filesystem.write.push_back(rule("ws/.git/hooks", from_flag));
  CHECK(access("ws/.git/hooks/new") == "write");
}

TEST_CASE_FIXTURE(Project, "the deeper rule wins, but a later layer lifts no restriction") {
  policy.filesystem.deny.push_back(rule("ws/a", from_file));
  policy.filesystem.write.push_back(rule("ws/a/b", from_flag));
  CHECK(access("ws/a/b/c") == "deny");
  CHECK(spec().notices.size() == 1);
  policy.filesystem.read.push_back(rule("ws/a/b", from_file));
  CHECK(access("ws/a/b/c") == "read");
}

TEST_CASE_FIXTURE(Project, "to protect a hidden path does not show it") {
  policy.filesystem.protect.push_back(rule("other", from_file));
  CHECK(access("other/file") == "hidden");
  policy.filesystem.write.push_back(rule("other/file", from_flag));
  CHECK(access("other/file") == "read");
}

TEST_CASE_FIXTURE(Project, "a grant of home leaves credentials and sbx's own files hidden") {
  policy.filesystem.write = {rule("home", from_flag)};
  CHECK(access("home/notes") == "write");
  CHECK(access("home/.ssh/key") == "deny");
  CHECK(access("home/.config/sbx/policy.toml") == "deny");
  policy.filesystem.read = {rule("home/.ssh", from_flag), rule("home/.local/state/sbx", from_flag)};
  CHECK(access("home/.ssh/key") == "protect");
  CHECK(access("home/.local/state/sbx/audit.db") == "deny");
}

TEST_CASE_FIXTURE(Project, "a link in the workspace opens nothing unasked") {
  REQUIRE(::symlink("../other", (root / "ws/link").c_str()) == 0);
  caller.environment["PATH"] = root / "ws/link";
  CHECK(access("other/file") == "hidden");
  policy.filesystem.read = {rule("ws/link", from_file)};
  CHECK_THROWS_AS(spec(), Error);
  policy.filesystem.read = {rule("ws/link", from_flag)};
  CHECK(access("other/file") == "read");
}

TEST_CASE_FIXTURE(Project, "only allowed variables go in, and deny beats all") {
  CHECK(spec().environment.contains("LC_TIME"));
  CHECK_FALSE(spec().environment.contains("DEPLOY_TOKEN"));
  policy.env.allow = {{"DEPLOY_*"}};
  CHECK(spec().environment.contains("DEPLOY_TOKEN"));
  policy.env.deny = {{"*_TOKEN"}};
  CHECK_FALSE(spec().environment.contains("DEPLOY_TOKEN"));
}

TEST_CASE_FIXTURE(Project, "home, its dot directories and the system are no workspace") {
  for (const char* file : {"home/.git/config", "home/.config/tool/file", "home/project/file"})
    root.write(file, "");
  CHECK(find_place(HomePaths(caller), root / "ws/a/b", "").workspace == root / "ws");
  CHECK(find_place(HomePaths(caller), root / "home/project", "").workspace == root / "home/project");
  for (const std::string& directory : Strings{root.path(), root / "home", root / "home/.ssh",
                                              root / "home/.config/tool", "/", "/etc", "/usr/lib"}) {
    CHECK_MESSAGE(find_place(HomePaths(caller), directory, "").workspace.empty(), directory);
  }
}

TEST_CASE("globs match directories whole, and ** follows no link") {
  const test::TempDir root;
  for (const char* file : {"a.pem", "x/y/b.pem", "x/c.txt", "d.pem/inner.pem"}) root.write(file, "");
  REQUIRE(::symlink("x", (root / "link").c_str()) == 0);
  const std::string base = escape_glob(root.path());
  std::vector<GlobMatches> matches = expand_globs({base + "/**/*.pem", base + "/x/**", base + "/*/c.txt"});
  for (GlobMatches& one : matches) std::ranges::sort(one.paths);
  CHECK(matches[0].paths == Strings{root / "a.pem", root / "d.pem", root / "x/y/b.pem"});
  CHECK(matches[1].paths == Strings{root / "x"});
  CHECK(matches[2].paths == Strings{root / "link/c.txt", root / "x/c.txt"});
}

}  // namespace sbx
