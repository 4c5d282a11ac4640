#include <doctest/doctest.h>

#include "core/changes/git/config.hpp"
#include "core/changes/git/repository.hpp"
#include "tests/support/temp_dir.hpp"

namespace sbx::git {

TEST_CASE("git's config is read as git reads it") {
  const Config config = parse_config(
      "\xEF\xBB\xBF[Core] HooksPath = \"a b\" ; note\r\n"
      "\tbare\n"
      "[remote \"O\\\"x\"]\n url = one \\\n two # note\n"
      "[Old.Style]\nkey=\"\\t#\"\n");
  CHECK(config == Config{{"core", std::nullopt, "hookspath", "a b"},
                         {"core", std::nullopt, "bare", std::nullopt},
                         {"remote", "O\"x", "url", "one  two"},
                         {"old", "style", "key", "\t#"}});
  CHECK(parse_config(format_config(config)) == config);
}

TEST_CASE("reading stops at a line that git would reject") {
  CHECK(parse_config("[a]\nb = 1\nc = \"open\nd = 2\n") == Config{{"a", std::nullopt, "b", "1"}});
  CHECK(parse_config("[a \"open").empty());
}

TEST_CASE("a .git file is followed only to a repository that points back") {
  const test::TempDir root;
  root.write("main/.git/worktrees/w/commondir", "../..\n");
  root.write("main/.git/worktrees/w/gitdir", root / "linked/.git\n");
  root.write("linked/.git", "gitdir: ../main/.git/worktrees/w\n");
  CHECK(find_repository(root / "linked").value().common_dir == root / "main/.git");

  root.write("thief/.git", "gitdir: ../main/.git/worktrees/w\n");
  CHECK_FALSE(find_repository(root / "thief"));

  root.write("forger/.git", "gitdir: fake\n");
  root.write("forger/fake/gitdir", root / "forger/.git");
  root.write("forger/fake/commondir", root / "main/.git");
  CHECK(find_repository(root / "forger").value().common_dir == root / "forger/fake");
}

}  // namespace sbx::git
