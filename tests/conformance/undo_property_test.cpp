#include <array>
#include <csignal>
#include <random>
#include <set>
#include <thread>

#include "core/base/digest.hpp"
#include "core/changes/box/tree.hpp"
#include "tests/conformance/promise.hpp"
#include "tests/support/paths.hpp"

namespace sbx::test {
namespace {

std::string exact_tree(const Box& box) {
  box::Tree tree(box.workspace, true);
  std::map<std::string, std::string> lines;
  tree.walk("", [&](const std::string& path, const box::Node& node) {
    lines[path] = cat(node.mode, ' ', sha256_hex(tree.content(path, 1 << 20).value_or("")).substr(0, 8));
    return true;
  });
  std::string text;
  for (const auto& [path, line] : lines) text += cat(path, ' ', line, '\n');
  return text;
}

// Fills the workspace anew, and gives the command that changes it.
Strings random_run(Box& box, unsigned seed, int operations) {
  static const std::string program = read_file(source_dir() + "/tests/conformance/random_writes.py").value();
  const std::string script = box.write("../other/writes.py", program);
  box.flags = {"--undoable", "--read", script};
  for (const DirectoryEntry& entry : list_directory(box.workspace)) remove_tree(box.path(entry.name));
  box.write(".gitignore", "build/\n*.o\n");
  box.set_up(cat("python3 -S ", script, ' ', seed + 1'000'000, " 150"));
  // A file with two names is changed under both, and only one may be known.
  box::Tree tree(box.workspace, true);
  std::set<std::uint64_t> inodes;
  tree.walk("", [&](const std::string& path, const box::Node& node) {
    if (!inodes.insert(node.inode).second)
      ::unlinkat(tree.directory(box::parent_in_tree(path), true).get(), std::string(base_name(path)).c_str(),
                 0);
    return true;
  });
  return {"python3", "-S", script, cat(seed), cat(operations)};
}

// More of them, by hand: SBX_TEST_SEEDS=500
unsigned seed_count(unsigned usual) {
  const char* wanted = std::getenv("SBX_TEST_SEEDS");
  return wanted != nullptr ? static_cast<unsigned>(std::atoi(wanted)) : usual;
}

PROMISE(built_in_sandboxes, "undo gives the first tree, and undoing that gives the second") {
  for (unsigned seed = 1; seed <= seed_count(5); ++seed) {
    CAPTURE(seed);
    const Strings command = random_run(box, seed + 1000 * box.user.uid, 60);
    const std::string first = exact_tree(box);
    REQUIRE(box.run(command).ok());
    const std::string second = exact_tree(box);
    for (const std::string* expected : {&first, &second, &first}) {
      REQUIRE(box.sbx({"undo"}).ok());
      REQUIRE(exact_tree(box) == *expected);
    }
  }
}

PROMISE(self_made_sandboxes, "that holds when sbx is killed during the run") {
  for (unsigned seed = 1; seed <= seed_count(5); ++seed) {
    CAPTURE(seed);
    const Strings command = random_run(box, seed, 100'000);
    const std::string first = exact_tree(box);
    Process run(box.command(command), box.launch);
    REQUIRE(eventually([&] {
      return mentions(box.exec({"find", box.state, "-name", "journal"}).out, "journal");
    }));
    std::this_thread::sleep_for(Duration(std::mt19937(seed)() % 100));
    run.signal(SIGKILL);
    run.finish();
    const std::string second = exact_tree(box);
    for (const std::string* expected : {&first, &second}) {
      REQUIRE(box.sbx({"undo"}).ok());
      REQUIRE(exact_tree(box) == *expected);
    }
  }
}

PROMISE(native_user, "that holds when sbx is killed during the undo") {
  int kills = 0;
  for (unsigned seed = 1; seed <= seed_count(12); ++seed) {
    CAPTURE(seed);
    const Strings command = random_run(box, seed, 80);
    const std::string first = exact_tree(box);
    REQUIRE(box.run(command).ok());
    const std::string second = exact_tree(box), id = box.record()["id"];
    std::mt19937 random(seed);
    for (int round = 0; round < 2; ++round) {
      const std::string call =
          std::array{"renameat", "unlinkat", "write", "fchmod,ftruncate", "linkat", "mkdirat"}[random() % 6];
      const Result killed =
          box.exec({"strace", "-o", "/dev/null", "-e",
                    cat("inject=", call, ":signal=KILL:when=", 1 + random() % 12), "sbx", "undo", id});
      kills += killed.code == 128 + SIGKILL ? 1 : 0;
    }
    REQUIRE(box.sbx({"undo", id}).ok());
    REQUIRE(exact_tree(box) == first);
    REQUIRE(box.sbx({"undo"}).ok());
    REQUIRE(exact_tree(box) == second);
  }
  CHECK(kills > 5);
}

}  // namespace

}  // namespace sbx::test
