#include <unistd.h>

#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

const Strings set_up_calls{"clone",
                           "clone3",
                           "unshare",
                           "setns",
                           "mount",
                           "umount2",
                           "pivot_root",
                           "fsopen",
                           "fsconfig",
                           "fsmount",
                           "open_tree",
                           "move_mount",
                           "mount_setattr",
                           "landlock_create_ruleset",
                           "landlock_add_rule",
                           "landlock_restrict_self",
                           "seccomp",
                           "prctl",
                           "capset",
                           "setresuid",
                           "setresgid",
                           "setgroups",
                           "close_range",
                           "prlimit64"};

// Prints one line for each way in which it is less confined than it should be.
constexpr const char* confinement_probe = R"(
  echo ran
  exec 2>/dev/null
  read line <../other/notes && echo reads outside
  true >>../other/notes && echo writes outside
  [ $SBX_BACKEND != landlock ] && true >>.git/hooks/mine && echo writes hooks
  [ $SBX_BACKEND != landlock ] && [ $(readlink /proc/self/ns/net) = "$HOST_NET" ] && echo shares the network
  [ $SBX_BACKEND != landlock ] && [ -e /proc/$HOST_PID ] && echo sees processes
  true <&9 && echo holds a descriptor
  [ $(ulimit -f) = 2048 ] || echo has no limit
  while read name value; do
    case $name$value in NoNewPrivs:0 | Seccomp:0 | CapEff:*[1-9a-f]* | CapPrm:*[1-9a-f]*) echo $name $value; esac
  done </proc/self/status
)";

PROMISE(self_made_sandboxes, "whichever step of the set-up fails, the command is confined or does not run") {
  box.repository();
  box.write(".git/hooks/mine", "");
  box.plant("../other/notes");
  box.launch.environment["HOST_PID"] = cat(::getpid());
  box.launch.environment["HOST_NET"] = trim(box.outside("readlink /proc/self/ns/net").out);
  box.flags = {"--file-size", "1M", "-e", "HOST_PID", "-e", "HOST_NET"};
  box.warm_up();
  const Result control =
      box.exec({"sh", "-c", cat("SBX_BACKEND=none; exec 9</dev/null; ", confinement_probe)});
  for (const char* line : {"reads outside", "writes outside", "writes hooks", "the network", "sees processes",
                           "a descriptor", "no limit", "NoNewPrivs"})
    CHECK(mentions(control.out, line));

  const std::string trace = box.path("../trace");
  int refusals = 0;
  for (const std::string& call : set_up_calls) {
    for (int nth = 1;; ++nth) {
      const std::string fault = cat("inject=", call, ":error=ENOMEM:when=", nth);
      CAPTURE(fault);
      const Result result =
          box.exec(Strings{"sh", "-c", "exec \"$@\" 9</dev/null", "sh", "strace", "-fqq", "-b", "execve",
                           "-o", trace, "-e", "trace=" + call, "-e", fault} +
                   box.command({"sh", "-c", confinement_probe}));
      const bool is_refused = result.code == 125 && result.out.empty() && !result.messages().empty();
      CHECK((is_refused || result.out == "ran\n"));
      refusals += is_refused ? 1 : 0;
      if (!mentions(box.read(trace), "(INJECTED)")) break;
    }
  }
  CHECK(refusals > 10);
}

}  // namespace
}  // namespace sbx::test
