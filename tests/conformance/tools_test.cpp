#include "core/sys/caller.hpp"
#include "tests/conformance/hosts.hpp"
#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

PROMISE(sandboxes, "a parallel build works and its product runs") {
  box.write("main.c", "int answer(void);\nint main(void) { return answer(); }\n");
  box.write("answer.c", "int answer(void) { return 42; }\n");
  box.write("Makefile", "app: main.o answer.o\n\t$(CC) -o $@ $^\n");
  CHECK(box.inside("make -sj2; ./app").code == 42);
}

PROMISE(sandboxes, "gdb debugs its own child") {
  box.write("main.c", "int answer = 42;\nint main(void) { return 0; }\n");
  const Result result =
      box.inside("cc -g main.c; gdb -nx -batch -ex 'break main' -ex run -ex 'print answer' a.out");
  CHECK(mentions(result.out, "Breakpoint 1, main"));
  CHECK(mentions(result.out, "$1 = 42"));
  // An engine's own filter does not let gdb turn it off.
  if (!box.backend.is_container() && choice_in_docker().empty())
    CHECK_FALSE(mentions(result.err, "randomization"));
}

PROMISE(sandboxes, "strace follows its own children") {
  box.allows("strace -f -e trace=execve -o trace sh -c '/bin/true; :'; grep -q 'execve(\"/bin/true' trace");
}

PROMISE(sandboxes, "AddressSanitizer and LeakSanitizer work") {
  box.write("main.c",
            "#include <stdlib.h>\nint main(int count, char** words) {\n"
            "  for (int i = 1; i < count * 9 - 8; ++i) words[0] = malloc(8);\n"
            "  return count > 2 ? words[0][8] : 0;\n}\n");
  box.set_up("cc -fsanitize=address main.c");
  box.allows("./a.out");
  CHECK(mentions(box.inside("./a.out leak").err, "detected memory leaks"));
  CHECK(mentions(box.inside("./a.out over flow").err, "heap-buffer-overflow"));
}

PROMISE(sandboxes, "process pools and asyncio and execSync work with the network off") {
  box.prints(python("import multiprocessing; print(sum(multiprocessing.Pool(2).map(abs, [-1, -2])))"), "3");
  box.prints(python("import asyncio; print(asyncio.run(asyncio.sleep(0, 'woke')))"), "woke");
  box.prints("node -p 'require(\"child_process\").execSync(\"echo child\").toString()'", "child");
}

PROMISE(host_sandboxes, "ssh accepts root's files under ssh_config.d") {
  box.launch.prepare = [] { overlay_file("/etc/ssh/ssh_config.d", "site.conf", "Port 2222\n", 0644); };
  // -G prints the settings and connects to nothing. ssh serves no user without an account.
  const Result result = box.inside("ssh -G host.example.test");
  CHECK_FALSE(mentions(result.err, "Bad owner"));
  if (account_of(box.user.uid)) CHECK(mentions(result.out, "port 2222"));
}

PROMISE(every_backend, "sbx runs inside sbx") {
  CHECK(box.inside("sbx run -- sh -c 'touch made; exit 7'").code == 7);
  CHECK(box.has("made"));
}

PROMISE(sandboxes, "an sbx inside confines further and keeps its own log") {
  box.plant("../other/notes");
  box.plant("outer-only");
  box.allows("mkdir inner; cd inner; sbx run --require -- touch made");
  CHECK(box.has("inner/made"));
  CHECK(box.audit().size() == 1);
  box.prints("sbx audit --json | wc -l", "1");
  box.prints("cat outer-only; cd inner; ! sbx run -- cat ../outer-only", canary);
  box.hides("sbx run --backend none -- cat ../other/notes");
}

TEST_CASE("a user without an account can run commands" * doctest::skip(::geteuid() != 0)) {
  for (const Subject& subject : sandboxes_of_root()) {
    // Firejail refuses such a user, and the engines are set up for others.
    if (subject.backend.is_external) continue;
    const auto body = +[](Box& box) { box.prints("touch made ~/cache; id -u", cat(box.user.uid)); };
    run_case(body, Subject{subject.backend, user_without_account()});
  }
}

}  // namespace
}  // namespace sbx::test
