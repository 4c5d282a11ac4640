#include <doctest/doctest.h>
#include <fcntl.h>

#include "core/sys/beneath.hpp"
#include "core/sys/files.hpp"
#include "core/sys/resolve.hpp"
#include "tests/support/temp_dir.hpp"

namespace sbx {

TEST_CASE("placing a node replaces a planted link rather than following it") {
  const test::TempDir root;
  root.write("outside/file", "theirs");
  make_directories(root / "home");
  REQUIRE(::symlink("../outside", (root / "home/dir").c_str()) == 0);
  REQUIRE(::symlink("../outside/file", (root / "home/file").c_str()) == 0);
  const Fd home = open_without_links(AT_FDCWD, root / "home");

  place_file(home.get(), "dir/file", "ours");
  place_file(home.get(), "file", "ours");
  CHECK(read_file(root / "outside/file") == "theirs");
  CHECK(read_file(root / "home/dir/file") == "ours");
  CHECK(read_file(root / "home/file") == "ours");

  place_link(home.get(), "dir", "elsewhere");
  CHECK(read_link(root / "home/dir") == "elsewhere");
}

TEST_CASE("resolving tells the links followed, and where a missing path would be") {
  const test::TempDir root;
  root.write("real/file", "");
  REQUIRE(::symlink("real", (root / "link").c_str()) == 0);
  REQUIRE(::symlink("loop", (root / "loop").c_str()) == 0);

  const ResolvedPath found = resolve(root / "link/../link/file");
  CHECK(found.found());
  CHECK(found.path == root / "real/file");
  CHECK(found.links.at(0).path == root / "link");
  CHECK(resolve(root / "link/no/such").path == root / "real/no/such");
  CHECK_FALSE(resolve(root / "loop").found());
}

}  // namespace sbx
