// Limits kept by a real cgroup. These cases need a subtree of their own, which the guest's init delegates to
// the ordinary user and names in SBX_TEST_CGROUP; elsewhere they are skipped.

#include <dirent.h>
#include <fcntl.h>
#include <sys/xattr.h>

#include <csignal>
#include <cstdlib>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/inside/scratch.hpp"
#include "core/sys/files.hpp"
#include "tests/conformance/limits.hpp"

namespace sbx::test {
namespace {

const char* test_subtree() { return std::getenv("SBX_TEST_CGROUP"); }

void put_setting(const std::string& file, std::string_view value) {
  const Fd opened(::open(file.c_str(), O_WRONLY | O_CLOEXEC));
  if (!opened || !write_all(opened.get(), value)) throw system_error("write " + file, errno);
}

struct CgroupBox : Box {
  explicit CgroupBox(const Subject& subject) : Box(subject) {
    if (::mkdir(cgroup.c_str(), 0755) != 0) throw system_error("make " + cgroup, errno);
    launch.environment["SBX_CGROUP"] = cgroup;
    flags = {"--memory", "64M", "--processes", "8"};
  }
  CgroupBox(const CgroupBox&) = delete;
  CgroupBox& operator=(const CgroupBox&) = delete;
  ~CgroupBox() {
    end_descendants();
    CHECK(children() == Strings());
    ::rmdir(cgroup.c_str());
  }

  // As systemd-run would.
  void start_sbx_in_it() {
    launch.environment.erase("SBX_CGROUP");
    launch.prepare = [this] { put_setting(cgroup + "/cgroup.procs", "0"); };
  }

  Strings children() const {
    Strings names;
    for (const DirectoryEntry& entry : list_directory(cgroup)) {
      if (entry.type == DT_DIR) names.push_back(entry.name);
    }
    return names;
  }

  std::string setting(std::string_view file) const { return std::string(trim(read(cat(cgroup, '/', file)))); }
  bool runs_in_cgroup() const { return mentions(inside("cat /proc/self/cgroup").out, "/command"); }
  Record doctor() const { return Record(sbx({"doctor", "--json"}).out); }

  const std::string cgroup = cat(test_subtree(), "/case-", random_hex(4));
};

// Emulation is slow, so each case picks its subjects.
void for_subjects(const Strings& labels, void (*body)(CgroupBox&)) {
  std::size_t found = 0;
  for (const Subject& subject : every_backend()) {
    if (!contains(labels, subject.label())) continue;
    INFO(subject.label());
    run_case(body, subject);
    ++found;
  }
  CHECK(found == labels.size());
}

Strings one_of_each() {
  return {"native as root", "landlock as a user", "bubblewrap as a user", "none as root"};
}

#define CGROUP_CASE(name) TEST_CASE((name)*doctest::skip(test_subtree() == nullptr))

CGROUP_CASE("a cgroup holds the command alone and goes when the run ends") {
  for_subjects(one_of_each(), [](CgroupBox& box) {
    Process run(box.command({"sh", "-c", "echo ready; read line; kill -TERM $$"}), box.launch);
    run.await("ready");
    const std::string own = box.children().at(0);
    CHECK(box.setting(own + "/memory.max") == cat(64 << 20));
    CHECK(box.setting(own + "/memory.swap.max") == "0");
    CHECK(box.setting(own + "/memory.oom.group") == "1");
    CHECK(box.setting(own + "/pids.max") == "4104");
    CHECK(box.setting(own + "/pids.current") == "1");
    CHECK(run.finish().code == 128 + SIGTERM);
    CHECK(box.children().empty());
    CHECK(box.run({"no-such-program"}).code == 127);
  });
}

CGROUP_CASE("a cgroup stops a run at its memory limit and init lives to name it") {
  for_subjects(one_of_each(), [](CgroupBox& box) {
    // The watcher does not see this memory, which no process has mapped.
    box.flags = {"--memory", "24M"};
    check_stopped(
        box,
        {"sh", "-c",
         python("f = os.memfd_create('f')\nfor _ in range(48): os.write(f, bytes(1 << 20))") + "; sleep 30"},
        "memory");
    CHECK(box.record()["cpu_ms"] != "0");
    box.flags = {"--memory", "4K"};
    check_stopped(box, {"sleep", "30"}, "memory");
  });
}

CGROUP_CASE("a cgroup counts processes and threads as the watcher does") {
  // In so small a guest, an ordinary user would meet `ulimit -u` first.
  for_subjects({"native as root"}, [](CgroupBox& box) {
    box.flags = {"--processes", "4"};
    box.allows(holds_threads(20, "0.2"));
    check_stopped(box, {"sh", "-c", "for i in 1 2 3 4 5 6; do sleep 30 & done; wait"}, "processes");
    check_stopped(box, {"sh", "-c", holds_threads(4200, "0")}, "processes");
  });
}

CGROUP_CASE("a cgroup counts the CPU time of children that nobody waits for") {
  for_subjects({"landlock as a user"}, [](CgroupBox& box) {
    box.flags = {"--cpu-time", "2s", "--timeout", "60s"};
    const std::string script = python(
        "import time\nsignal.signal(signal.SIGCHLD, signal.SIG_IGN)\nwhile os.fork(): time.sleep(.2)\n"
        "while time.process_time() < .1: pass\nos._exit(0)");
    check_stopped(box, {"sh", "-c", script}, "cpu_time");
  });
}

CGROUP_CASE("a cgroup cannot be left or loosened from inside") {
  for_subjects({"native as root", "landlock as a user", "bubblewrap as a user"}, [](CgroupBox& box) {
    const std::string elsewhere = box.cgroup + "/elsewhere";
    REQUIRE(::mkdir(elsewhere.c_str(), 0755) == 0);
    box.denies(cat("echo 0 >", elsewhere, "/cgroup.procs"));
    box.allows(cat("cd ", box.cgroup, "/sbx-*; ! echo max >memory.max"));
    // clone3 can start a child in any cgroup that it can see.
    box.policy("[sandbox]\nuser_namespaces = true");
    box.denies(python(
        cat("import ctypes\nwords = (ctypes.c_uint64 * 11)(1 << 33, 0, 0, 0, 17, 0, 0, 0, 0, 0, os.open('",
            elsewhere, "', os.O_PATH))\nsys.exit(ctypes.CDLL(None).syscall(435, words, 88) < 0)")));
    CHECK(eventually([&] { return ::rmdir(elsewhere.c_str()) == 0; }));
  });
}

CGROUP_CASE("a cgroup left by a killed sbx is removed by the next run and a live one is kept") {
  for_subjects({"native as a user"}, [](CgroupBox& box) {
    Process live = box.start("echo ready; read line");
    live.await("ready");
    const Strings kept = box.children();
    Process killed = box.start("echo ready; sleep 60");
    killed.await("ready");
    killed.signal(SIGKILL);
    killed.finish();
    box.allows("true");
    CHECK(box.children() == kept);
    live.send("\n");
    CHECK(live.finish().ok());
  });
}

CGROUP_CASE("a cgroup of sbx's own is used only if it was delegated and is left as found") {
  for_subjects({"native as root", "landlock as a user"}, [](CgroupBox& box) {
    box.start_sbx_in_it();
    if (box.user.is_root()) {
      CHECK_FALSE(box.runs_in_cgroup());
      CHECK(mentions(box.doctor()["limits/problem"], "not delegated"));
      REQUIRE(::setxattr(box.cgroup.c_str(), "trusted.delegate", "1", 1, 0) == 0);
    }
    CHECK(box.runs_in_cgroup());
    const Record doctor = box.doctor();
    CHECK(doctor["limits/method"] == "cgroup");
    CHECK(doctor["limits/cgroup"] == box.cgroup);
    CHECK(box.setting("cgroup.subtree_control") == "");
    box.flags = {};
    CHECK_FALSE(box.runs_in_cgroup());
  });
}

CGROUP_CASE("a cgroup that other processes share is left alone") {
  for_subjects({"native as a user"}, [](CgroupBox& box) {
    box.start_sbx_in_it();
    Process neighbour({"sh", "-c", "echo ready; read line"}, box.launch);
    neighbour.await("ready");
    CHECK_FALSE(box.runs_in_cgroup());
    box.launch.environment["SBX_CGROUP"] = box.cgroup;
    const Result result = box.run({"true"});
    CHECK(result.code == 125);
    CHECK(result.says_once("processes of its own"));
    CHECK(box.setting("cgroup.subtree_control") == "");
  });
}

// Only a small machine can afford to reach the default bound.
Subjects sandboxes_if_memory_is_small() {
  Subjects subjects = scratch_bound({}) <= 256 << 20 ? subjects_named({"native", "landlock"}) : Subjects();
  std::erase_if(subjects, [](const Subject& one) { return one.user.is_root(); });
  return subjects;
}

PROMISE(sandboxes_if_memory_is_small, "temporary files are stopped at the default bound") {
  const Bytes too_much = scratch_bound({}) + (1 << 20);
  check_stopped(box, {"sh", "-ec", cat("head -c ", too_much, " /dev/zero >${TMPDIR:-/tmp}/much; sleep 30")},
                "temporary_files");
}

}  // namespace
}  // namespace sbx::test
