#include <sched.h>
#include <sys/mount.h>

#include <csignal>

#include "core/base/error.hpp"
#include "tests/conformance/servers.hpp"

namespace sbx::test {
namespace {

const std::string fetch = "curl -fsS --cacert ca.pem ";

std::string with_client(std::string_view host, const std::string& port, std::string_view code) {
  return python(cat("from socket import *\ns = create_connection(('", host, "', ", port, "))\n", code));
}

Subjects gateways_of_root() {
  Subjects subjects = built_in_sandboxes();
  std::erase_if(subjects, [](const Subject& one) { return !one.user.is_root(); });
  return subjects;
}

// The host's resolver then knows these names and no others, and asks nobody.
void give_host_names(Box& box, std::string_view hosts) {
  const std::string table = box.write("../other/hosts", hosts),
                    order = box.write("../other/nsswitch", "hosts: files\n");
  box.launch.prepare = [table, order] {
    if (::unshare(CLONE_NEWNS) != 0 || ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
        ::mount(table.c_str(), "/etc/hosts", nullptr, MS_BIND, nullptr) != 0 ||
        ::mount(order.c_str(), "/etc/nsswitch.conf", nullptr, MS_BIND, nullptr) != 0)
      throw system_error("replace the host's names", errno);
  };
}

PROMISE(built_in_sandboxes, "ordinary clients reach an allowed host with no proxy variables") {
  const Servers servers(box);
  box.flags = {"--allow-host", "api.test:" + servers.https, "--allow-host", "API.Test.:" + servers.echo};
  const std::string url = servers.url("https", "/hello");
  box.prints("env | grep -ci proxy || true; echo $SBX_NETWORK", "0\nallowlist");
  box.prints(fetch + url, "hello");
  box.prints(
      cat("NODE_EXTRA_CA_CERTS=ca.pem node -e \"fetch('", url, "').then(r => r.text()).then(console.log)\""),
      "hello");
  box.prints(cat("SSL_CERT_FILE=ca.pem ",
                 python(cat("import urllib.request as r; print(r.urlopen('", url, "').read().decode())"))),
             "hello");
  box.prints(with_client("Api.Test.", servers.echo, "s.send(b'raw'); print(s.recv(9).decode())"), "raw");

  const std::vector<Record> events = net_events(box);
  REQUIRE(events.size() == 1);
  CHECK(Strings{events[0]["host"], events[0]["port"], events[0]["allowed"], events[0]["address"],
                events[0]["bytes_sent"], events[0]["bytes_received"],
                events[0]["bytes"]} == Strings{"api.test", servers.echo, "true", "127.0.0.1", "3", "3", "6"});
  CHECK(box.run({"true"}).err.empty());
}

PROMISE(self_made_sandboxes, "git clones over HTTPS and npm installs from a registry") {
  const Servers servers(box);
  box.repository("../other/source");
  box.write("../other/package/package.json", R"({"name": "left", "version": "1.0.0"})");
  box.write("../other/left",
            cat(R"({"name": "left", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": )",
                R"({"name": "left", "version": "1.0.0", "dist": {"tarball": ")",
                servers.url("https", "/left.tgz"), "\"}}}}"));
  box.set_up(
      "cd ../other; git clone -q --bare source r.git; git -C r.git update-server-info; tar czf left.tgz "
      "package");
  box.flags = {"--allow-host", "api.test:" + servers.https};
  box.allows("GIT_SSL_CAINFO=ca.pem git clone -q " + servers.url("https", "/r.git"));
  CHECK(box.has("r/README"));
  box.write("package.json", "{}");
  box.allows("npm install --no-audit --no-fund --no-update-notifier --cafile ca.pem left --registry " +
             servers.url("https", "/"));
  CHECK(box.has("node_modules/left/package.json"));
}

PROMISE(built_in_sandboxes, "other names and ports fail at once, are recorded, and the advice allows them") {
  const Servers servers(box);
  const Strings allowed{"--allow-host", "api.test:" + servers.echo, "--allow-host",
                        "a.b.api.test:" + servers.http};
  for (const std::string host : {"other.test", "api.test", "localhost"}) {
    box.flags = allowed;
    const std::string rule = cat(host, ':', servers.http);
    const Strings twice{"curl", "-fsS", servers.url("http", "/hello", host),
                        servers.url("http", "/hello", host)};
    const Result result = box.run(twice);
    // These two mean that no connection came about.
    CHECK(result.code == (host == "other.test" ? 6 : 7));
    CHECK(result.says_once("--allow-host " + rule));
    CHECK(servers.seen().empty());
    const std::vector<Record> events = net_events(box);
    REQUIRE(events.size() >= 2);
    CHECK(Strings{events[0]["host"], events[0]["port"], events[0]["allowed"], events[0]["reason"]} ==
          Strings{host, host == "other.test" ? "null" : servers.http, "false", "not-allowed"});
    box.flags = allowed + Strings{"--allow-host", rule};
    CHECK(box.run(twice).out == "hellohello");
    box.write("../other/seen", "");
  }
}

PROMISE(self_made_sandboxes, "a wildcard covers any depth but not its own domain, and deny wins") {
  const Servers servers(box);
  const auto get = [&](std::string_view host) {
    return box.run({"curl", "-fsS", servers.url("http", "/hello", host)});
  };
  box.flags = {"--allow-host", "*.api.test:" + servers.http};
  CHECK(get("a.b.api.test").out == "hello");
  CHECK(!get("api.test").ok());
  box.flags = {"--allow-host", "*:" + servers.http};
  servers.policy("deny = ['api.test']");
  CHECK(get("other.test").out == "hello");
  CHECK(get("api.test").says_once("network.deny"));
  servers.policy("deny = ['127.0.0.0/8']");
  CHECK(get("other.test").says_once("network.deny"));
  CHECK(servers.seen() == "/hello \n/hello \n");
}

PROMISE(gateways_of_root, "a name that resolves to the loopback needs that address in the policy") {
  const Servers servers(box);
  give_host_names(box, "127.0.0.1 rebound.test\n");
  const Strings get{"curl", "-fsS", servers.url("http", "/hello", "rebound.test")};
  box.flags = {"--allow-host", "*:" + servers.http, "--allow-host", "localhost:" + servers.echo};
  CHECK(box.run(get).says_once("not public; to allow it, add --allow-host 127.0.0.1:" + servers.http));
  CHECK(net_events(box).at(0)["reason"] == "private-address");
  CHECK(servers.seen().empty());
  CHECK(box.run({"curl", "-fsS", servers.url("http", "/", "unknown.test")}).says_once("cannot be resolved"));
  box.flags = box.flags + Strings{"--allow-host", "127.0.0.1:" + servers.http};
  CHECK(box.run(get).out == "hello");

  box.flags = {"--net", "record"};
  CHECK(box.run(get).says_once("not public"));
  // Before a yes sbx knows neither where a name leads nor whether it exists, so it asks about both.
  box.flags = {"--net", "ask", "--wait-approval", "100ms"};
  CHECK(
      mentions(box.run({"curl", "-s", servers.url("http", "/", "unknown.test")}).out, "nobody approved it"));
  box.run(get);
  box.sbx({"approvals", "grant", Record::lines(box.sbx({"approvals", "--all", "--json"}).out).at(1)["id"]});
  CHECK(box.run(get).says_once("not public"));
  CHECK(servers.seen() == "/hello \n");
}

PROMISE(built_in_sandboxes, "a TLS client that names another host is refused") {
  const Servers servers(box);
  box.flags = {"--allow-host", "api.test:" + servers.https};
  const auto hello_as = [&](std::string_view name) {
    return with_client(
        "api.test", servers.https,
        cat("import ssl\nssl.create_default_context(cafile='ca.pem').wrap_socket(s, server_hostname='", name,
            "')"));
  };
  box.allows(hello_as("api.test"));
  const Result result = box.inside(hello_as("other.test"));
  CHECK(!result.ok());
  CHECK(result.says_once("names other.test"));
  CHECK(net_events(box).at(0)["reason"] == "other-host");
  box.flags = {"--net", "open"};
  box.allows(replace_all(hello_as("other.test"), "api.test", "127.0.0.1"));
}

PROMISE(built_in_sandboxes, "the command's own server works on the port of an allowed host") {
  const Servers servers(box);
  box.flags = {"--allow-host", "api.test:" + servers.echo};
  box.prints(python(cat("from socket import *\nown = create_server(('', ", servers.echo, "))\n",
                        "for host in 'localhost', gethostname():\n  c = create_connection((host, ",
                        servers.echo, "))\n", "  own.accept()[0].send(b'own'); print(c.recv(9).decode())\n",
                        "c = create_connection(('api.test', ", servers.echo,
                        ")); c.send(b'far'); print(c.recv(9).decode())")),
             "own\nown\nfar");
  CHECK(net_events(box).size() == 1);
}

PROMISE(built_in_sandboxes, "an allowed host is reached whether or not the kernel has NAT") {
  const std::string listen = "from _socket import *\ns = socket(); ";
  Process server({"sh", "-c",
                  python(listen + "s.bind(('127.0.0.1', 0)); s.listen(); print(s.getsockname()[1])\n"
                                  "os.write(s._accept()[0], b'far')")},
                 box.launch);
  const std::string port = server.await("\n");
  box.policy("[network]\nhosts = {'api.test' = '127.0.0.1'}");
  box.flags = {"--allow-host", "api.test:" + port};
  box.prints(python(cat(listen, "print(socket().connect_ex((b'api.test', 9)))\ns.connect((b'api.test', ",
                        port, ")); print(s.recv(9).decode())")),
             cat(ECONNREFUSED, "\nfar"));
  CHECK(net_events(box).size() == 2);
}

PROMISE(built_in_sandboxes, "a published port shows a server inside on the host's loopback") {
  const std::string port = free_port();
  box.flags = {"--publish", port};
  box.write("page", "from inside");
  Process server = box.start(cat("exec python3 -um http.server -b 127.0.0.1 ", port));
  server.await("Serving");
  CHECK(box.outside(cat("curl -fsS http://127.0.0.1:", port, "/page")).out == "from inside");
  const Result second = box.run({"true"});
  CHECK(second.code == 125);
  CHECK(second.says_once("cannot publish port " + port));
  server.signal(SIGTERM);
  server.finish();
  CHECK(!box.outside(cat("curl -fsS http://127.0.0.1:", port, "/page")).ok());
  CHECK(mentions(box.sbx({"audit", "export"}).out, "\"inbound\":true"));
  box.prints("echo $SBX_NETWORK", "off");
  box.flags = box.flags + Strings{"--allow-host", "localhost:" + port};
  CHECK(box.run({"true"}).says_once("lead to itself"));
}

PROMISE(built_in_sandboxes, "a server may speak first, and each side may close its half") {
  const Servers servers(box);
  box.flags = {"--allow-host", "localhost:" + servers.counter};
  box.prints(with_client("localhost", servers.counter,
                         "print(s.recv(6).decode(), end=''); s.sendall(bytes(5000000)); s.shutdown(SHUT_WR)\n"
                         "print(s.makefile().read())"),
             "ready\n5000000");
  box.allows(with_client("127.0.0.1", servers.counter, "s.recv(6); s.sendall(bytes(300000)); os._exit(0)"));
  CHECK(eventually([&] { return mentions(servers.seen(), "counted 300000"); }));
}

PROMISE(self_made_sandboxes, "a slow host gets all that the command sent before it ended") {
  Process server({"sh", "-c",
                  python("import time; from socket import *\ns = create_server(('127.0.0.1', 0)); "
                         "print(s.getsockname()[1])\n"
                         "c = s.accept()[0]; input(); time.sleep(2.5); print(len(c.makefile('rb').read()))")},
                 box.launch);
  const std::string port = server.await("\n");
  box.flags = {"--allow-host", "localhost:" + port};
  box.warm_up();
  Process run = box.start(with_client("localhost", port,
                                      "s.settimeout(0.3); sent = 0\ntry:\n  while True: sent += "
                                      "s.send(bytes(1 << 16))\nexcept OSError: print(sent)"));
  const std::string sent = run.await("\n");
  server.send("\n");
  CHECK(server.await("\n") == sent);
  CHECK(run.finish().err.empty());
}

PROMISE(self_made_sandboxes, "the caller's proxy is used, except for what NO_PROXY names") {
  const Servers servers(box);
  for (const char* name : {"HTTPS_PROXY", "http_proxy"})
    box.launch.environment[name] = cat("http://me:p%40ssword@127.0.0.1:", servers.proxy);
  box.flags = {"--allow-host", "*.test:" + servers.https, "--allow-host", "api.test"};
  box.prints(fetch + servers.url("https", "/hello"), "hello");
  box.prints(fetch + "http://api.test/page", "from the proxy");
  CHECK(servers.seen() == cat("tunnel api.test:", servers.https, " Basic bWU6cEBzc3dvcmQ=\n/hello \n",
                              "proxied http://api.test/page Basic bWU6cEBzc3dvcmQ=\n"));
  CHECK(box.inside(fetch + "-H 'Host: other.test' http://api.test/").says_once("names another host"));
  const std::string get_other = fetch + servers.url("https", "/hello", "other.test");
  CHECK(box.inside(get_other).says_once("the proxy answered 403"));
  box.launch.environment["NO_PROXY"] = "example.test, .other.test";
  box.prints(get_other, "hello");
  box.launch.environment["HTTPS_PROXY"] = "socks5://me:hunter22@127.0.0.1:1";
  const Result result = box.run({"true"});
  CHECK(result.code == 125);
  CHECK(result.says_once("$HTTPS_PROXY"));
  CHECK(!mentions(box.sbx({"audit", "export"}).out, "hunter22"));
}

PROMISE(every_backend, "a backend that cannot keep an allowlist refuses it") {
  const bool can =
      box.backend.name == "native" || box.backend.name == "landlock" || box.backend.name == "bubblewrap";
  box.launch.environment["API_KEY"] = real_token;
  for (const Strings& flags :
       {Strings{"--allow-host", "api.test"}, {"--publish", free_port()}, {"--secret", "API_KEY@api.test"}}) {
    box.flags = flags;
    const Result result = box.run({"true"});
    CHECK(result.code == (can ? 0 : 125));
    CHECK((can || result.says_once("cannot enforce")));
  }
}

}  // namespace
}  // namespace sbx::test
