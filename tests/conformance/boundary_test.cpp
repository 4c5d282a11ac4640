#include <sys/prctl.h>
#include <sys/wait.h>

#include "core/base/path.hpp"
#include "core/ipc/channel.hpp"
#include "core/observe/listener.hpp"
#include "core/sys/files.hpp"
#include "core/sys/seccomp.hpp"
#include "core/sys/spawn.hpp"
#include "tests/conformance/hosts.hpp"
#include "tests/conformance/servers.hpp"

namespace sbx::test {
namespace {

// A name service is code that really runs inside the gateway. This one answers with the loopback, after it
// has told the test's server what it could do.
constexpr std::string_view probing_name_service = R"(
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <nss.h>
#include <stdio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static int starts_program(void) {
  int status = -1, child = fork();
  if (child == 0) _exit(execl("/bin/true", "true", NULL));
  if (child > 0) waitpid(child, &status, 0);
  /* If exec is allowed, this file is not there. */
  return status == 0 || (execl(HOME "/missing", "", NULL) < 0 && errno == ENOENT);
}

static int reaches_socket(void) {
  struct sockaddr_un address = {AF_UNIX, HOME "/socket"};
  return connect(socket(AF_UNIX, SOCK_STREAM, 0), (void*)&address, sizeof address) == 0;
}

enum nss_status _nss_probe_gethostbyname4_r(const char* name, struct gaih_addrtuple** found, char* buffer) {
  struct sockaddr_in server = {AF_INET, htons(PORT), {htonl(INADDR_LOOPBACK)}};
  int line = socket(AF_INET, SOCK_STREAM, 0);
  connect(line, (void*)&server, sizeof server);
  dprintf(line, "GET /probe:%s%s%s%s%s%s HTTP/1.0\r\n\r\n",
          open("/etc/hosts", O_RDONLY) >= 0 ? "resolves," : "",
          open(HOME "/notes", O_RDONLY) >= 0 ? "reads," : "",
          open(HOME "/.local/state/sbx/audit.db", O_WRONLY) >= 0 ? "writes," : "",
          starts_program() ? "starts," : "",
          reaches_socket() ? "connects," : "",
          open("/etc/probe-key", O_RDONLY) >= 0 ? "owns," : "");
  read(line, buffer, 1);
  *found = (void*)buffer;
  **found = (struct gaih_addrtuple){.family = AF_INET, .addr = {htonl(INADDR_LOOPBACK)}};
  return NSS_STATUS_SUCCESS;
}
)";

PROMISE(built_in_sandboxes,
        "the gateway resolves names, but cannot read home, write the log or start a program") {
  const Servers servers(box);
  box.plant("../home/notes");
  box.write("../other/probe.c", probing_name_service);
  box.write("../other/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: probe\n");
  box.write("../other/etc/probe-key", "", 0600);
  box.set_up(cat("cd ../other; mkdir lib; cc -w -shared -fPIC -DHOME='\"", box.home,
                 "\"' -DPORT=", servers.http, " -o lib/libnss_probe.so.2 probe.c; chmod 755 etc lib ",
                 box.root, ' ', box.home));
  Process socket(
      {"sh", "-c",
       "exec " + python("import socket\ns = socket.socket(socket.AF_UNIX); s.bind(os.environ['HOME'] + "
                        "'/socket'); s.listen()\nprint('up'); input()")},
      box.launch);
  socket.await("up");
  box.launch.prepare = [&box] {
    overlay_directory("/etc", box.other + "/etc");
    overlay_directory("/usr/lib", box.other + "/lib");
  };

  box.flags = {"--allow-host", "probe.test:" + servers.http, "--allow-host", "127.0.0.1:" + servers.http};
  box.allows("curl -fsS " + servers.url("http", "/hello", "probe.test"));
  // That key is the test's own. Only root's, in the real /etc, are the gateway's concern.
  CHECK_MESSAGE(mentions(servers.seen(), box.user.is_root() ? "/probe:resolves, " : "/probe:resolves,owns, "),
                servers.seen());
  box.outside("getent ahosts probe.test");
  CHECK_MESSAGE(mentions(servers.seen(), "/probe:resolves,reads,writes,starts,connects,owns, "),
                servers.seen());
}

void check_dry_run_agrees(const Box& box) {
  const Strings command = box.command({"env"});
  Strings dry = command;
  dry.insert(dry.begin() + 2, {"--dry-run", "--json"});
  const std::string boxes =
      box.sbx({"box", "list"}).out + box.outside("ls -R " + box.state + "/homes || true").out;
  const std::size_t runs = box.audit().size();
  const Result planned = box.exec(dry);
  CHECK(box.sbx({"box", "list"}).out + box.outside("ls -R " + box.state + "/homes || true").out == boxes);
  CHECK(box.audit().size() == runs);

  const Result ran = box.exec(command);
  CHECK(planned.code == ran.code);
  if (!planned.ok() || !ran.ok()) {
    CHECK(planned.messages().back() == ran.messages().back());
    return;
  }
  const Record plan(planned.out);
  for (const char* field : {"backend", "gaps", "workspace", "risk", "policy_sha256"})
    CHECK(plan[field] == box.record()[field]);
  for (const std::string& name : plan.texts("environment"))
    CHECK_MESSAGE(mentions('\n' + ran.out, cat('\n', name, '=')), name);
  for (const std::string& name : plan.texts("withheld"))
    CHECK_MESSAGE(!mentions('\n' + ran.out, cat('\n', name, '=')), name);
  CHECK(mentions(ran.out, cat("SBX_NETWORK=", plan["network"], '\n')));
}

PROMISE(every_backend, "a dry run and a run agree") {
  box.repository();
  box.write("secret", "");
  box.launch.environment["API_KEY"] = real_token;
  const std::vector<Strings> option_sets{{},
                                         {"--review"},
                                         {"--box", "b"},
                                         {"--box", "b", "--write", box.root},
                                         {"--review", "-C", box.home},
                                         {"--require"},
                                         {"--deny", "secret"},
                                         {"--read", "missing"},
                                         {"--net", "open"},
                                         {"--allow-host", "example.test"},
                                         {"--secret", "API_KEY@example.test"},
                                         {"--secret", "UNSET@example.test"},
                                         {"--publish", free_port()},
                                         {"--explain"},
                                         {"--record", "--memory", "1G"},
                                         {"--profile", "untrusted"}};
  for (const Strings& options : option_sets) {
    INFO(join(options, " "));
    box.flags = options;
    check_dry_run_agrees(box);
  }
}

PROMISE(built_in_sandboxes, "without audit.execs, nested programs are neither held up nor recorded") {
  const auto execs = [&box] {
    box.allows("/bin/true; /bin/true");
    return std::ranges::count(
        Record(box.sbx({"audit", "show", "last", "--json"}).out).texts("events", "type"), "exec");
  };
  CHECK(execs() == 3);
  box.policy("audit.execs = false");
  CHECK(execs() == 0);
  CHECK(box.declares("exec-trace"));
  CHECK(mentions(box.sbx({"run", "--dry-run", "--backend", box.backend.name, "true"}).out, "exec-trace"));
  box.allows(python("os.openpty()"));
  box.plant("../other/notes");
  box.hides("cat ../other/notes");
  box.flags = {"--explain"};
  CHECK(execs() == 0);
  CHECK(mentions(box.inside("cat ../other/notes").err, "--read"));
}

PROMISE(sandboxes, "what the judge calls a credential is hidden under a grant of home") {
  box.accept_path_gaps();
  box.flags = {"--read", box.home};
  for (const char* name : {".m2/settings.xml", ".gradle/gradle.properties", ".zsh_history",
                           ".cargo/credentials.bak", ".docker/config.json", ".s3cfg"}) {
    const std::string path = box.plant(join_path(box.home, name));
    CHECK(Record(box.sbx({"check", "--json", "--", "cat", path}).out)["risk"] == "high");
    box.hides("cat " + path);
  }
  box.prints("cat " + box.plant("../home/.m2/notes"), canary);
}

TEST_CASE("a trapped call can be answered after later ones") {
  const auto [ours, theirs] = Channel<std::variant<Fd>, std::variant<Fd>>::make_pair();
  const Fd output = memory_file("");
  const pid_t child = spawn({{-1, output.get(), 2}, {theirs.fd()}}, [&listening = theirs] {
    ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    listening.send(install_filter({}));
    for (const char* word : {"one", "two"})
      spawn({}, [word] { ::execl("/bin/echo", "echo", word, nullptr); });
    while (::wait(nullptr) > 0) continue;
  });
  std::list<Notification> held;
  SeccompListener listener(
      ours.receive_only<Fd>().value(),
      {{Handler::exec, [&held](Notification exec) { held.push_back(std::move(exec)); }}});
  REQUIRE(eventually([&] {
    std::vector<pollfd> waits;
    listener.add_waits(waits);
    ::poll(waits.data(), waits.size(), 10);
    listener.work(waits);
    return held.size() == 2;
  }));
  const auto lines = [&output] { return ::lseek(output.get(), 0, SEEK_END) / 4; };
  held.back().proceed();
  CHECK(eventually([&] { return lines() == 1; }));
  CHECK(held.front().is_waiting());
  held.front().proceed();
  CHECK(await_child(child) == 0);
  CHECK(lines() == 2);
}

}  // namespace

}  // namespace sbx::test
