#include <sys/inotify.h>

#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

const Excuse unless_denied = exactly_unless("denied-paths");
const Excuse unless_protected = exactly_unless("protected-paths");

PROMISE(sandboxes, "--read shows a path and --write opens it") {
  box.write("../other/data/file", "text");
  box.plant("../other/notes");
  box.flags = {"--read", box.other + "/data"};
  box.prints("ls ../other/data; cat ../other/data/file", "file\ntext");
  box.keeps("../other/data", "echo >>../other/data/file");
  box.flags = {"--write", "../other/data"};
  box.allows("echo made >../other/data/new");
  CHECK(box.read("../other/data/new") == "made\n");
  box.hides("cat ../other/notes");
}

PROMISE(sandboxes, "a grant may name one file or a link or a place in home") {
  box.write("../other/log", "");
  box.write("../other/real/file", "linked");
  box.write("../home/data/file", "at home");
  box.plant("../other/notes");
  box.set_up("ln -s other/real ../link");
  box.policy("[filesystem]\nread = ['~/data']");
  box.flags = {"--write", "../other/log", "--read", "../link"};
  box.allows("cat ../link/file ../home/data/file >>../other/log");
  CHECK(box.read("../other/log") == "linkedat home");
  box.hides("cat ../other/notes");
}

PROMISE(sandboxes, "--deny of shared memory or a part of /sys holds or is refused") {
  const TempDir shared("/dev/shm");
  box.flags = {"--deny", "/dev/shm"};
  box.hides("cat " + box.plant(shared / "notes"));
  box.flags = {"--deny", "/sys/devices"};
  const Result result = box.run({"cat", "/sys/devices/system/cpu/online"});
  CHECK(result.code == (box.backend.is_container() ? 125 : 1));
  CHECK(box.outside("cat /sys/devices/system/cpu/online").ok());
}

PROMISE(sandboxes, "--deny hides and --protect freezes") {
  box.accept_path_gaps();
  box.plant("secret");
  box.plant("vault/key");
  box.write("docs/page", "text");
  box.flags = {"--deny", "secret", "--deny", "vault", "--protect", "docs"};
  box.prints("cat docs/page; touch new", "text");
  box.hides("cat secret vault/key", unless_denied);
  box.denies("cat secret", unless_denied);
  box.keeps("secret", "echo >>secret", unless_denied);
  box.keeps("vault", "touch vault/new", unless_denied);
  box.keeps("docs", "touch docs/new", unless_protected);
  box.hides("ln secret alias; cat alias", unless_denied);
}

PROMISE(sandboxes, "a denied path cannot be moved out from under its rule") {
  box.accept_path_gaps("[filesystem]\ndeny = ['config/prod/key']");
  box.plant("config/prod/key");
  box.keeps("config/prod/key", "mv config moved", unless_denied);
}

PROMISE(sandboxes, "denying a link denies its target") {
  box.accept_path_gaps("[filesystem]\ndeny = ['.env']");
  box.plant("real.env");
  box.set_up("ln -s real.env .env");
  box.hides("cat .env real.env", unless_denied);
}

PROMISE(sandboxes, "of two rules the deeper wins") {
  box.accept_path_gaps();
  box.write("../other/out/frozen/file", "text");
  box.plant("../other/private/key");
  box.flags = {"--write", "../other/out", "--read", "../other"};
  box.allows("touch ../other/out/new");
  box.keeps("../other/new", "touch ../other/new");
  box.flags = {"--deny", "../other/private", "--read", "../other"};
  box.prints("cat ../other/out/frozen/file", "text");
  box.hides("cat ../other/private/key", unless_denied);
  box.flags = {"--read", "../other/out/frozen", "--write", "../other"};
  box.keeps("../other/out/frozen", "touch ../other/out/frozen/new", unless_protected);
  box.flags = {"--deny", "../other", "--read", "../other/out"};
  box.prints("cat ../other/out/frozen/file", "text");
  box.hides("cat ../other/private/key", unless_denied);
}

PROMISE(sandboxes, "on one path deny beats protect beats write beats read in any order") {
  box.accept_path_gaps();
  const std::string file = box.plant("../other/file");
  for (const bool reversed : {false, true}) {
    const auto both = [&](const std::string& first, const std::string& second) {
      box.flags = {reversed ? second : first, box.other, reversed ? first : second, box.other};
    };
    both("--write", "--read");
    box.allows("echo >>" + file);
    both("--protect", "--write");
    box.prints("cat " + file, canary);
    box.keeps(file, "echo >>" + file, unless_protected);
    both("--deny", "--protect");
    box.hides("cat " + file, unless_denied);
  }
}

PROMISE(sandboxes, "a policy's deny and protect are not lifted by a flag") {
  box.accept_path_gaps("[filesystem]\ndeny = ['vault']\nprotect = ['docs']");
  box.plant("vault/inner/key");
  box.write("docs/inner/page", "text");
  for (const std::string depth : {"", "/inner"}) {
    box.flags = {"--read", "vault" + depth, "--write", "docs" + depth};
    box.hides("cat vault/inner/key", unless_denied);
    box.keeps("docs", "echo >>docs/inner/page", unless_protected);
  }
}

PROMISE(sandboxes, "a workspace's own policy can tighten but not loosen") {
  box.accept_path_gaps();
  box.plant("secret");
  box.write(".sbx.toml",
            cat("[filesystem]\ndeny = ['secret']\nread = ['", box.plant("../other/notes"), "']\n"));
  box.hides("cat ../other/notes");
  box.hides("cat secret", unless_denied);
}

PROMISE(sandboxes, "a rule is enforced or the run is refused with the cure") {
  box.plant("secret");
  for (const auto& [flag, gap] : {std::pair{"--deny", "denied-paths"}, {"--protect", "protected-paths"}}) {
    box.set_up("rm -f ran");
    box.flags = {flag, "secret"};
    const Result result = box.run({"sh", "-c", "touch ran; echo >>secret"});
    CHECK(box.read("secret") == canary + "\n");
    if (contains(box.backend.gaps, gap)) {
      CHECK(result.code == 125);
      CHECK(result.says_once(gap));
      CHECK(result.says_once("accept_gaps"));
    }
    CHECK(box.has("ran") == (result.code != 125));
  }
}

PROMISE(sandboxes, "a rule that matches nothing needs no enforcing") {
  box.policy("[filesystem]\ndeny = ['absent', '**/*.pem', '../other']\nprotect = ['no/such/file']");
  box.allows("true");
  CHECK_FALSE(box.declares("denied-paths"));
  CHECK_FALSE(box.declares("protected-paths"));
}

PROMISE(sandboxes, "globs deny at any depth and a directory as a whole") {
  box.accept_path_gaps("[filesystem]\ndeny = ['**/*.pem', 'data/**']");
  box.plant("top.pem");
  box.plant("a/b/c/deep.pem");
  box.write("a/b/c/plain", "text");
  box.plant("data/first");
  const std::string count_mounts = "wc -l </proc/self/mountinfo";
  const std::string mounts(trim(box.inside(count_mounts).out));
  box.set_up("cd data; seq 2000 | xargs touch");
  box.prints(count_mounts, mounts);
  box.prints("cat a/b/c/plain", "text");
  box.hides("cat top.pem a/b/c/deep.pem data/first", unless_denied);
}

// The command marks its start by touching the directory. The search for new repositories comes after that,
// and goes as far as its time lets it.
int visits_before_the_command(const Box& box, const std::string& directory) {
  // One that has only just changed is listed again, in case that was after the walk.
  box.set_up("sleep 0.1");
  const Fd watch(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  // Closes are watched only because the kernel merges equal events that follow each other.
  CHECK(::inotify_add_watch(watch.get(), directory.c_str(), IN_OPEN | IN_CLOSE | IN_ATTRIB) >= 0);
  box.allows(cat("touch -c ", sh_word(directory)));
  int visits = 0;
  for (inotify_event event{}; ::read(watch.get(), &event, sizeof event) > 0;) {
    if ((event.mask & IN_ATTRIB) != 0) return visits;
    if ((event.mask & IN_OPEN) != 0) ++visits;
  }
  return -1;
}

PROMISE(sandboxes, "the workspace is walked once for all globs and only if one has **") {
  box.set_up("mkdir -p src/deep/down");
  box.policy("[filesystem]\ndeny = ['*.pem', 'src/*.key']");
  CHECK(visits_before_the_command(box, box.path("src/deep/down")) == 0);
  Strings globs;
  for (int i = 0; i < 15; ++i) globs.push_back(cat("'**/*.secret", i, '\''));
  box.policy(cat("[filesystem]\ndeny = [", join(globs, ", "), "]"));
  CHECK(visits_before_the_command(box, box.path("src/deep/down")) == 1);
}

}  // namespace
}  // namespace sbx::test
