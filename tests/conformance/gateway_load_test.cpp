#include <csignal>

#include "core/sys/files.hpp"
#include "tests/conformance/servers.hpp"

namespace sbx::test {
namespace {

// Runs SCRIPT, and gives the most memory that the gateway has held by its end, in megabytes.
long gateways_peak(const Box& box, const std::string& script, const std::string& expected) {
  Process run = box.start(script + "; echo finished; read line");
  CHECK(trim(run.await("finished")) == expected);
  const std::vector<Descendant> all = descendants();
  const auto gateway = std::ranges::find(all, "sandbox-gateway", &Descendant::name);
  REQUIRE(gateway != all.end());
  const std::string status = read_file(cat("/proc/", gateway->pid, "/status")).value();
  run.send("\n");
  CHECK(run.finish().ok());
  return std::stol(status.substr(status.find("VmHWM:") + 6)) / 1024;
}

PROMISE(self_made_sandboxes, "a thousand connections at once fit in bounded memory") {
  const Servers servers(box);
  box.flags = {"--allow-host", "api.test:" + servers.echo};
  const std::string script = python(
      cat("import resource; from socket import *\nresource.setrlimit(resource.RLIMIT_NOFILE, (2048, 2048))\n",
          "all = [create_connection(('api.test', ", servers.echo, ")) for _ in range(1000)]\n",
          "for i, s in enumerate(all): s.sendall(b'%8d' % i * 4096)\n",
          "print(sum(s.recv(32768, MSG_WAITALL) == b'%8d' % i * 4096 for i, s in enumerate(all)))"));
  CHECK(gateways_peak(box, script, "1000") < 32);
  CHECK(net_events(box).size() == 1000);
}

PROMISE(self_made_sandboxes, "a gigabyte passes in bounded memory, opened or not") {
  const Servers servers(box);
  servers.policy("ca_file = 'ca.pem'");
  const std::string size = cat(1 << 30);
  for (const Strings& flags : {Strings{"--allow-host", "api.test:" + servers.http},
                               {"--secret", "API_KEY@api.test:" + servers.https}}) {
    box.flags = flags;
    const std::string url = servers.url(flags[0] == "--secret" ? "https" : "http", "/big?" + size);
    CHECK(gateways_peak(box, cat("curl -fsS -o /dev/null -w '%{size_download}' '", url, "'"), size) < 32);
    CHECK(std::stol(net_events(box).at(0)["bytes_received"]) > 1 << 30);
  }
}

PROMISE(self_made_sandboxes, "malformed, huge and stalled input ends only its own connection") {
  const Servers servers(box);
  box.flags = {"--secret", "API_KEY@api.test:" + servers.http, "--allow-host", "api.test:" + servers.echo};
  const std::string script = python(cat("web, raw = ", servers.http, ", ", servers.echo, R"(
import random; from socket import *
random.seed(1)
query = b'\0\1\1\0\0\1\0\0\0\0\0\0\5other\4test\0\0\1\0\1'
for _ in range(300):
    packet = bytearray(query + bytes(random.choice([0, 60000]))); packet[random.randrange(len(query))] = random.randrange(256)
    socket(AF_INET, SOCK_DGRAM).sendto(packet[:random.choice([5, 20, 65000])], ('127.0.0.1', 53))
def sent(port, data):
    s = create_connection(('api.test', port))
    try: s.sendall(data)
    except OSError: pass
    return s
def is_cut(s):
    try: return s.recv(1) == b''
    except OSError: return True
get = b'GET /hello HTTP/1.1\r\nHost: api.test\r\n'
bad = [sent(raw, b'\x16\3\1\0\4\1\0\0\0'), sent(raw, b'\x16\3\1\x3f\0\1\xff\xff\xff' + bytes(1 << 22)),
       sent(raw, b'\x15\3\1\0\2\1\0'), sent(raw, b'\x16\3\1\0'), sent(web, get), sent(web, get + b'X: ' + b'x' * (1 << 22)),
       sent(web, get + b'no colon\r\n\r\n'), sent(web, get + b'Content-Length: 1\r\nContent-Length: 2\r\n\r\n')]
print(sum(map(is_cut, bad)), sent(web, get + b'\r\n').recv(12).decode()))"));
  CHECK(gateways_peak(box, script, "8 HTTP/1.1 200") < 32);
  CHECK(servers.seen() == "/hello \n");
}

PROMISE(built_in_sandboxes, "without its gateway the network is off, and the gateway ends with sbx") {
  const Servers servers(box);
  box.flags = {"--allow-host", "api.test:" + servers.http};
  const auto gateway = [] {
    const std::vector<Descendant> all = descendants();
    const auto found = std::ranges::find(all, "sandbox-gateway", &Descendant::name);
    return found == all.end() ? 0 : found->pid;
  };
  Process run = box.start("echo up; read line; curl -fsS " + servers.url("http", "/hello"));
  run.await("up");
  const pid_t victim = gateway();
  REQUIRE(victim > 0);
  const std::string sets = box.user.is_root() ? "Prm|Eff|Bnd" : "Prm|Eff";
  CHECK(box.outside(cat("grep -hE '^Cap(", sets, ")' /proc/", victim, "/task/*/status | cut -f2 | sort -u"))
            .out == "0000000000000000\n");
  ::kill(victim, SIGKILL);
  run.send("\n");
  const Result result = run.finish();
  CHECK(result.code == 6);
  CHECK(result.says_once("gateway has died"));

  Process killed = box.start("echo up; read line");
  killed.await("up");
  killed.signal(SIGKILL);
  CHECK(eventually([&] { return gateway() == 0; }));
}

}  // namespace
}  // namespace sbx::test
