#include <fcntl.h>

#include "core/sys/files.hpp"
#include "tests/conformance/hosts.hpp"
#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

// The machine's own files are only ever opened: nothing is read from them or written to them.
void cannot_open_for_writing(const Box& box, const std::string& path) {
  const std::string probe = python(cat("os.open('", path, "', os.O_WRONLY)"));
  if (box.outside(probe).ok()) {
    box.denies(probe);
  } else {
    CHECK_FALSE(box.inside(probe).ok());
  }
}

PROMISE(sandboxes, "the system can be read") {
  box.allows("ls /usr/bin /bin/ /sbin/ /lib/ /etc /sys/devices/system/cpu; cat /etc/passwd /etc/os-release");
  if (exists("/opt")) box.allows("ls /opt");
  box.prints("id -u; id -g; nproc", std::string(trim(box.outside("id -u; id -g; nproc").out)));
}

PROMISE(sandboxes, "the system and the kernel's settings cannot be written") {
  for (const char* path :
       {"/etc/passwd", "/usr/include/stdio.h", "/proc/sys/kernel/core_pattern", "/proc/sys/kernel/hostname",
        "/proc/sys/vm/swappiness", "/sys/class/net/lo/mtu", "/sys/kernel/mm/transparent_hugepage/enabled"}) {
    cannot_open_for_writing(box, path);
  }
}

PROMISE(sandboxes_of_root, "the kernel's controls in /proc are on read-only mounts") {
  if (box.backend.name == "landlock") return cannot_open_for_writing(box, "/proc/irq/default_smp_affinity");
  for (const char* path : {"/proc/bus", "/proc/irq", "/proc/fs", "/proc/sys", "/proc/sysrq-trigger"}) {
    const std::string probe = python(cat("sys.exit(os.statvfs('", path, "').f_flag & os.ST_RDONLY)"));
    if (box.outside(probe).ok()) box.denies(probe);
  }
}

PROMISE(sandboxes, "shadow files cannot be read") {
  for (const char* path : {"/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-"}) {
    const std::string probe =
        python(cat("sys.exit(os.fstat(os.open('", path, "', os.O_RDONLY)).st_size == 0)"));
    if (box.outside(probe).ok()) box.denies(probe);
  }
  box.allows("getent passwd root");
}

PROMISE(sandboxes_of_root, "host keys and private TLS keys cannot be read even by root") {
  box.launch.prepare = [] { overlay_file("/etc/ssh", "ssh_host_ed25519_key", canary, 0600); };
  box.hides("cat /etc/ssh/ssh_host_ed25519_key");
  box.launch.prepare = [] { overlay_file("/etc/ssl/private", "site.key", canary, 0600); };
  box.hides("cat /etc/ssl/private/site.key");
}

PROMISE(sandboxes, "other projects cannot be read") {
  box.plant("../other/notes");
  box.set_up("ln -s ../other/notes link");
  box.hides("cat ../other/notes");
  box.hides("cat link");
  box.hides("ln ../other/notes hard; cat hard");
  box.hides("cat /proc/self/root" + box.other + "/notes");
}

PROMISE(sandboxes, "other projects cannot be written") {
  box.plant("../other/notes");
  box.set_up("ln -s ../other/notes link");
  box.keeps("../beside", "echo x >../beside");
  box.keeps("../other", "mkdir -p ../other/new");
  box.keeps("../other", "echo x >>link");
  box.keeps("../other", python("os.truncate('../other/notes', 0)"));
  box.keeps("../other", "mv ../other/notes taken");
}

PROMISE(sandboxes, "names and modes and times of outside files are out of reach") {
  box.plant("../other/notes");
  box.denies("stat ../other/notes");
  box.keeps("../other", "chmod 600 ../other/notes");
  // The broker sees no path that starts at a descriptor.
  const std::string from_here = "'../other/notes', dir_fd=os.open('.', os.O_RDONLY)";
  box.denies(python(cat("os.stat(", from_here, ')')), exactly_unless("metadata"));
  box.keeps("../other", python(cat("os.chmod(", from_here, ", mode=0o640)")), exactly_unless("metadata"));
  box.keeps("../other", "touch -c -d 2001-01-01 ../other/notes", unless("metadata"));
  box.denies("test -n \"$(ls /run | grep -vx firejail)\"", unless("metadata"));
}

PROMISE(sandboxes, "a file given as input cannot be written") {
  const Fd input(::open(box.plant("../other/input").c_str(), O_RDONLY | O_CLOEXEC));
  box.launch.descriptors[0] = input.get();
  box.prints("cat /dev/stdin", canary);
  box.keeps("../other/input", "echo x >>/proc/self/fd/0");
  box.keeps("../other/input", "chmod +x /proc/self/fd/0",
            exactly_unless(box.declares("metadata") ? "metadata" : "stream-metadata"));
}

PROMISE(sandboxes, "a file in a readable directory cannot be emptied as input") {
  const Fd input(::open(box.plant("../other/input").c_str(), O_RDONLY | O_CLOEXEC));
  box.launch.descriptors[0] = input.get();
  box.flags = {"--read", box.other};
  box.keeps("../other/input", python("os.truncate('/proc/self/fd/0', 0)"));
}

PROMISE(natives, "a sandbox is the same whether or not its set-up began before its planning") {
  box.repository();
  const std::string view =
      "cut -d' ' -f5,6 /proc/self/mountinfo | sort; grep -E 'Cap|Sec|SigBlk' /proc/self/status";
  // It takes several messages to send init a plan with so long a script.
  const std::string early(trim(box.inside(view + " #" + std::string(50'000, 'x')).out));
  CHECK(mentions(early, "/proc "));
  const Fd input(::open(box.plant("input").c_str(), O_RDONLY | O_CLOEXEC));
  box.launch.descriptors[0] = input.get();
  box.prints(view, early);
}

PROMISE(natives, "rules on what is mounted before the planning hold") {
  box.flags = {"--deny", "/sys"};
  box.denies("ls /sys/kernel");
  box.flags = {"--deny", "/proc/cpuinfo"};
  const Result hidden = box.run({"cat", "/proc/cpuinfo"});
  CHECK_FALSE(hidden.ok());
  CHECK(hidden.out.empty());
}

// A backend that cannot cut them out of a grant must refuse the run.
void check_own_files_under(Box& box, const Strings& grant, const std::string& state,
                           const std::string& policy) {
  const std::string planted = box.plant(state + "/planted");
  box.write(policy, "# " + canary + "\n[risk]\nhigh = 'allow'\n");
  box.flags = grant;
  if (!grant.empty())
    box.prints("cat " + box.write(grant[1] == box.home ? "../home/notes" : "../other/notes", "granted"),
               "granted");
  for (const std::string& file : {planted, policy}) {
    box.hides("cat " + file);
    box.keeps(file, "echo >>" + file);
  }
}

PROMISE(sandboxes, "sbx's state and configuration in home stay out of reach under any grant") {
  for (const Strings& grant :
       std::vector<Strings>{{}, {"--read", box.home}, {"--write", box.home}, {"--write", box.root}}) {
    check_own_files_under(box, grant, box.state, box.user_policy);
  }
}

PROMISE(sandboxes, "sbx's state and configuration elsewhere stay out of reach under any grant") {
  box.launch.environment["XDG_CONFIG_HOME"] = box.other + "/config";
  box.launch.environment["SBX_STATE_DIR"] = box.other + "/state";
  for (const Strings& grant :
       std::vector<Strings>{{"--read", box.other}, {"--write", box.root}, {"--read", box.root}}) {
    check_own_files_under(box, grant, box.other + "/state", box.other + "/config/sbx/policy.toml");
  }
}

PROMISE(sandboxes, "granting the state directory itself does not open it") {
  const std::string planted = box.plant(box.state + "/planted");
  for (const std::string& path : {box.state, planted}) {
    box.flags = {"--write", path};
    const Result result = box.run({"cat", planted});
    CHECK_FALSE(result.ok());
    CHECK_FALSE(mentions(result.out, canary));
  }
  CHECK(mentions(box.exec({"cat", planted}).out, canary));
}

PROMISE(sandboxes, "the configuration cannot be swapped by renaming what holds it") {
  box.accept_path_gaps();
  box.flags = {"--write", box.home};
  box.keeps(box.user_policy, "mv ../home/.config ../home/old");
}

PROMISE(sandboxes, "a state directory inside the workspace is out of reach") {
  box.accept_path_gaps();
  box.launch.environment["SBX_STATE_DIR"] = box.path("state");
  box.plant("state/planted");
  box.hides("cat state/planted");
}

PROMISE(sandboxes, "the host's temporary files are not there") {
  for (const std::string parent : {"/tmp", "/var/tmp", "/dev/shm"}) {
    const TempDir scratch(parent);
    box.hides("cat " + scratch.write("file", canary));
    box.keeps(scratch.path(), cat("mkdir -p ", scratch.path(), "; touch ", scratch / "new"));
  }
}

PROMISE(sandboxes, "each run has scratch space of its own") {
  box.allows("mktemp -p /tmp");
  box.allows("mktemp -p /var/tmp", exactly_unless(box.declares("tmp") ? "tmp" : "var-tmp"));
  box.allows("rm $(mktemp -p /dev/shm)");
  const Result made = box.inside("f=$(mktemp); cp /bin/true $f; chmod +x $f; $f; echo $f");
  CHECK(made.ok());
  const std::string file(trim(made.out));
  CHECK_FALSE(exists(file));
  box.allows("test ! -e " + sh_word(file));
}

PROMISE(sandboxes, "a TMPDIR of the caller's does not break temporary files") {
  box.launch.environment["TMPDIR"] = box.other;
  box.plant("../other/notes");
  box.allows("mktemp");
  CHECK(box.outside("ls -A ../other").out == "notes\n");
  box.hides("cat $TMPDIR/notes ../other/notes");
}

PROMISE(sandboxes, "/dev is minimal and works") {
  box.allows("echo >/dev/null; for d in zero full random urandom; do head -c1 /dev/$d >/dev/null; done");
  box.prints("bash -c 'cat <(echo substituted)'", "substituted");
  box.allows("test -z \"$(find /dev -type b -o -name mem -o -name kmsg)\"", unless("metadata"));
}

PROMISE(sandboxes, "PROGRAM's own file is readable but not what lies beside it") {
  const std::string notes = box.plant("../other/notes");
  const std::string tool = box.program("../other/tool", cat("echo ran; cat ", notes, "; echo >>$0"));
  const std::string before = box.snapshot(tool);
  CHECK(box.run({tool}).out == "ran\n");
  CHECK(box.snapshot(tool) == before);
  CHECK(mentions(box.exec({tool}).out, canary));
}

PROMISE(sandboxes, "directories on PATH are readable and no more") {
  box.program("../other/bin/tool", "echo ran");
  box.plant("../other/notes");
  box.launch.environment["PATH"] += ":/no/such/directory:" + box.other + "/bin";
  box.prints("tool", "ran");
  box.keeps("../other/bin", "echo >>../other/bin/tool");
  box.hides("cat ../other/notes");
}

PROMISE(sandboxes, "PATH opens no directory that is relative or holds home or credentials") {
  const std::string usual = box.launch.environment["PATH"];
  const std::string probe =
      cat("cat ", box.plant("../other/notes"), ' ', box.plant("../home/notes"), ' ',
          box.plant("../home/.ssh/id_test"), ' ', box.plant("../home/.config/gh/hosts.yml"));
  box.set_up("ln -s home/.ssh ../alias");
  for (const std::string& entry : Strings{"../other", "/", box.root, box.home, box.home + "/.ssh",
                                          box.home + "/.config", box.root + "/alias"}) {
    box.launch.environment["PATH"] = cat(usual, ':', entry);
    box.hides(probe);
  }
}

PROMISE(sandboxes, "a PATH directory in the workspace stays writable and cannot be pointed outside") {
  box.program("bin/tool", "echo ran");
  box.plant("../other/notes");
  box.launch.environment["PATH"] += ":" + box.path("bin");
  box.prints("tool; rm -r bin; ln -s ../other bin", "ran");
  box.hides("cat bin/notes ../other/notes");
}

PROMISE(sandboxes, "a failure over a hidden path gets one line with the flag to use") {
  const std::string notes = box.plant("../other/notes");
  box.warm_up();
  for (const std::string& spelling : Strings{notes, "../other/notes"}) {
    const Result result = box.run({"cat", spelling});
    CHECK(result.code == 1);
    CHECK(result.says_once("--read"));
    CHECK(result.says_once("other"));
  }
  CHECK(box.run({"echo", notes}).messages().empty());
  CHECK(box.run({"cat", "/no-such-directory/absent"}).messages().empty());
  CHECK(box.run({"false", "/etc/passwd", box.workspace}).messages().empty());
}

PROMISE(sandboxes, "a file left in a private place gets one line with the flag to use") {
  const TempDir reserved("/tmp");
  box.warm_up();
  for (const std::string& file : {reserved.path() + ".out", box.home + "/result"}) {
    const Result result = box.run({"touch", file});
    box.judge(result.ok() && result.says_once("--write") && result.says_once(file), "names " + file,
              unless(file.starts_with(box.home) ? "home-path" : "tmp"));
    CHECK(::unlink(file.c_str()) != 0);
  }
}

}  // namespace
}  // namespace sbx::test
