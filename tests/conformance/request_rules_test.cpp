#include "tests/conformance/servers.hpp"

namespace sbx::test {
namespace {

// With a login to api.test, which has a repository and a registry.
struct RuledServers : Servers {
  explicit RuledServers(Box& box) : Servers(box), host("api.test:" + https) {
    policy(cat("ca_file = '", authority, "'"));
    box.write("../home/.netrc", cat("machine api.test login me password ", real_token,
                                    "\nmachine github.com login me password ", real_token,
                                    "\nmachine registry.npmjs.org login me password ", real_token, '\n'));
    box.repository("../other/source");
    box.set_up("cd ../other; git -C source branch agent/old; git clone -q --bare source app.git");
  }

  const std::string host;
};

std::string status_of_curl(const std::string& options) {
  return "curl -s --path-as-is -o answer -w '%{http_code}' " + options;
}

PROMISE(built_in_sandboxes,
        "a host with rules gets only their requests, and the others a 403 that names them") {
  const RuledServers servers(box);
  const std::string rule = cat("GET,HEAD ", servers.host, "/who*");
  box.flags = {"--allow-http", rule, "--allow-host", servers.host, "--secret", "API_KEY@" + servers.host};
  const std::string curl = "curl -sS -H \"Authorization: Bearer $API_KEY\" ";
  box.prints(curl + "--path-as-is " + servers.url("https", "//a/%2e%2e/whoami?private=1"), "known");
  CHECK(servers.seen() == cat("/whoami?private=1 Bearer ", real_token, '\n'));
  const Record allowed = events_of_type(box, "http").at(0);
  CHECK(Strings{allowed["method"], allowed["host"], allowed["path"], allowed["status"], allowed["allowed"],
                allowed["rule"]} == Strings{"GET", "api.test", "/whoami", "200", "true", rule});

  // On one connection.
  const Result both =
      box.inside(cat(curl, servers.url("https", "/whoami"), ' ', servers.url("https", "/echo")));
  CHECK(both.out == cat("knownsbx: blocked GET ", servers.host, "/echo: the rule allows only '", rule,
                        "' (--allow-http); to allow it, add --allow-http 'GET ", servers.host, "/echo'\n"));
  CHECK(both.says_once(cat("blocked GET ", servers.host, "/echo")));
  CHECK(box.has_attention("blocked-request"));
  CHECK(events_of_type(box, "credential").size() == 1);
  CHECK(events_of_type(box, "http").at(1)["status"] == "403");
  CHECK_FALSE(mentions(servers.seen(), "/echo"));
  for (const Strings& view : {Strings{"audit", "show", "last"}, {"audit", "report", "last"}})
    CHECK(mentions(box.sbx(view).out, "BLOCKED GET"));
  CHECK(mentions(box.sbx({"why"}).out, cat("--allow-http 'GET ", servers.host, "/echo'")));

  box.launch.environment["MY_TOKEN"] = "5be1c0de/./{secret";
  box.flags = box.flags + Strings{"-e", "MY_TOKEN"};
  box.inside("curl -gs --path-as-is " + servers.url("https", "/$MY_TOKEN"));
  CHECK(events_of_type(box, "http").at(0)["path"] == "/[REDACTED]");
  CHECK_FALSE(mentions(box.sbx({"audit", "export"}).out, "5be1c0de"));

  box.flags = {"--allow-http", cat("GET ", servers.host, "/echo")};
  box.prints(status_of_curl(servers.url("https", "/echo")), "200");
}

PROMISE(self_made_sandboxes, "a request that a server could read as another is refused") {
  const RuledServers servers(box);
  box.flags = {"--allow-http", cat("GET,POST ", servers.host, "/hello"), "--allow-http",
               cat("GET ", servers.host, "/dir/**")};
  const std::string hello = ' ' + servers.url("https", "/hello");
  std::string script = status_of_curl(hello), expected = "200";
  for (const std::string& options :
       {"-X PUT" + hello, "-H 'X-HTTP-Method-Override: DELETE'" + hello, "-H 'X_HTTP_METHOD: put'" + hello,
        "-d a=1" + hello + "?_method=delete", "-H 'Host: other.test'" + hello,
        "-H 'Host: api.test:1'" + hello, "-H Host:" + hello, "-H 'X-Original-URL: /echo'" + hello,
        "--request-target https://other.test/hello" + hello,
        "-H 'Upgrade: shout' -H 'Connection: upgrade'" + hello,
        "-d x -H 'Connection: content-length'" + hello, "-d x -H 'Transfer-Encoding: gzip, chunked'" + hello,
        "-X GET -d x " + servers.url("https", "/dir/a"), servers.url("https", "/dir/../echo"),
        servers.url("https", "/dir/..%2fecho"), servers.url("https", "/dir/%252e%252e/echo"),
        sh_word(servers.url("https", "/dir/..;/echo")), servers.url("https", "/dir%2fa")}) {
    script += "; " + status_of_curl(options);
    expected += "403";
  }
  box.prints(script, expected);
  CHECK(servers.seen() == "/hello \n");
  box.prints(status_of_curl(cat("--request-target ", servers.url("https", "/hello"), hello)), "200");
}

PROMISE(self_made_sandboxes, "only HTTP passes a host with rules, and only its TLS is opened") {
  const RuledServers servers(box);
  const auto exchange = [](const std::string& port, std::string_view bytes) {
    return python(cat("import socket\ns = socket.create_connection(('api.test', ", port, ")); s.sendall(b'",
                      bytes, "')\nprint(s.makefile().read())"));
  };
  const std::string upgrade = exchange(
      servers.http,
      R"(GET /upgrade HTTP/1.1\r\nHost: api.test\r\nUpgrade: shout\r\n\r\n'); s.recv(999); s.sendall(b'hi\n)");
  box.flags = {"--allow-http", "GET,UPGRADE api.test/upgrade", "--allow-host", "api.test:" + servers.http,
               "--allow-host", "api.test:" + servers.echo,     "--allow-host", "other.test:" + servers.https};
  CHECK(mentions(box.inside(upgrade).out, "HI"));
  const Result raw = box.inside(exchange(servers.echo, R"(\x00raw\r\n\r\n)"));
  CHECK_FALSE(mentions(raw.out, "raw"));
  CHECK(raw.says_once("it does not speak HTTP"));

  const Result pipelined = box.inside(exchange(
      servers.http,
      R"(GET /upgrade/../upgrade/x HTTP/1.1\r\nHost: api.test\r\n\r\nGET /upgrade HTTP/1.1\r\nHost: api.test\r\n\r\n)"));
  CHECK(pipelined.out.starts_with("HTTP/1.1 403"));
  CHECK(events_of_type(box, "http").size() == 1);

  box.flags = box.flags + Strings{"--allow-http", "GET api.test/hello"};
  const Result in_order = box.inside(exchange(
      servers.http,
      R"(GET /hello HTTP/1.1\r\nHost: api.test\r\n\r\nGET /echo HTTP/1.1\r\nHost: api.test\r\n\r\n)"));
  CHECK(mentions(in_order.out, "helloHTTP/1.1 403"));
  box.prints("curl -fsS --http2 " + servers.url("http", "/hello"), "hello");

  box.prints("curl -fsS --cacert ca.pem --capath /none " + servers.url("https", "/hello", "other.test"),
             "hello");
  CHECK(events_of_type(box, "http").empty());
}

PROMISE(self_made_sandboxes, "an http event names the program that made the request") {
  const RuledServers servers(box);
  box.flags = {"--allow-http", "GET " + servers.host};
  Process run = box.start(cat("curl -sN ", servers.url("https", "/stream"), "; true"));
  run.await("first");
  CHECK(eventually([&] { return !events_of_type(box, "http").empty(); }));
  box.set_up(cat("curl -s http://127.0.0.1:", servers.http, "/release"));
  run.finish();
  CHECK(events_of_type(box, "http").at(0)["program"] == "curl");
}

PROMISE(self_made_sandboxes, "under a set for reading npm installs and git clones, but neither publishes") {
  const RuledServers servers(box);
  box.write("../other/inner/package.json", R"({"name": "inner", "version": "1.0.0"})");
  box.set_up("cd ../other; tar -czf inner-1.0.0.tgz inner");
  box.write("package.json", R"({"name": "outer", "version": "1.0.0"})");
  box.write(".npmrc",
            "registry=https://registry.npmjs.org/npm/\n//registry.npmjs.org/npm/:_authToken=sbx_login\n"
            "audit=false\nupdate-notifier=false\n");
  // Both names are pinned to the loopback, and this proxy takes them to the test's server.
  box.launch.environment["https_proxy"] = "http://127.0.0.1:" + servers.proxy;
  const Strings logins{"--login", "registry.npmjs.org", "--login", "github.com"};
  box.flags = logins + Strings{"--allow-host", "@npm:read", "--allow-http", "@github:read"};
  box.allows(
      "npm install inner; git clone -q https://github.com/git/app.git; git -C app commit -q --allow-empty -m "
      "new");
  CHECK(box.has("node_modules/inner/package.json"));

  const std::string before = box.snapshot("../other/app.git");
  const Result published = box.inside("npm publish 2>&1"), pushed = box.inside("git -C app push 2>&1");
  CHECK(mentions(published.out, "E403"));
  CHECK(mentions(published.out, "'GET,HEAD registry.npmjs.org/**' (@npm:read in --allow-host)"));
  CHECK(mentions(pushed.out, "error: 403"));
  CHECK(mentions(pushed.out, "'GET,HEAD github.com/**' (@github:read in --allow-http)"));
  CHECK(pushed.says_once("add --allow-push github.com/git/app:BRANCH"));
  CHECK_FALSE(mentions(servers.seen(), "published"));
  CHECK(box.snapshot("../other/app.git") == before);

  box.flags = logins;
  box.allows("npm publish; git -C app push -q");
  CHECK(mentions(servers.seen(), "published"));
  CHECK(box.snapshot("../other/app.git") != before);
}

PROMISE(built_in_sandboxes, "a rule for pushes lets its branches through, and no other ref or deletion") {
  const RuledServers servers(box);
  const std::string rule = servers.host + "/git/app:agent/*";
  box.set_up(
      "git -C ../other/app.git config receive.advertisePushOptions true; cp -r ../other/app.git "
      "../other/second.git");
  box.flags = {"--login", servers.host, "--allow-push", rule, "--allow-http", "* " + servers.host};
  // The file makes git send its pack in chunks.
  box.allows(
      cat("git clone -q ", servers.url("https", "/git/app.git"),
          "; cd app; git commit -q --allow-empty -m one; git push -q origin HEAD:refs/heads/agent/a/b\n"
          "head -c 3000000 /dev/urandom >big; git add big; git commit -qm two; git tag v1"));
  CHECK(box.outside("git -C ../other/app.git log -1 --format=%s agent/a/b").out == "one\n");

  const std::string before = box.snapshot("../other/app.git"), second = box.snapshot("../other/second.git");
  const std::pair<std::string, const char*> refused[] = {
      {"origin HEAD:refs/heads/release", "HEAD -> release (sbx: it is a push, and the rule allows only"},
      {"origin v1", "v1 -> v1 (sbx: only branches may be pushed"},
      {"origin :agent/old", "agent/old (sbx: nothing may be deleted"},
      {"origin HEAD:refs/heads/agent/c v1", "agent/c (sbx: another ref of this push is refused)"},
      {"-o merge origin HEAD~:refs/heads/agent/c", "403"},
      {servers.url("https", "/git/second.git") + " HEAD:refs/heads/agent/c", "remote: sbx: blocked"}};
  for (const auto& [words, reason] : refused) {
    const Result push = box.inside(cat("git -C app push ", words, " 2>&1"));
    CHECK(push.code != 0);
    CHECK(mentions(push.out, reason));
    CHECK(box.has_attention("blocked-request"));
  }
  CHECK(box.snapshot("../other/app.git") == before);
  CHECK(box.snapshot("../other/second.git") == second);

  box.flags = {"--login", servers.host, "--allow-push", rule};
  box.allows("git -C app fetch -q; git -C app push -q origin HEAD:refs/heads/agent/c");
  box.flags = {"--login", servers.host};
  box.allows("git -C app push -q origin HEAD:refs/heads/release v1 :agent/old");
}

PROMISE(self_made_sandboxes, "Java trusts the gateway for a host with rules") {
  const RuledServers servers(box);
  box.write("Get.java", R"(class Get { public static void main(String[] words) throws Exception {
    new java.net.URL(words[0]).openStream().transferTo(System.out); } })");
  box.flags = {"--allow-http", "GET " + servers.host};
  box.prints("java -Djavax.net.ssl.trustStorePassword=changeit Get.java " + servers.url("https", "/hello"),
             "hello");
}

PROMISE(native_user, "check answers for a URL as the gateway does") {
  const RuledServers servers(box);
  box.flags = {"--allow-http", cat("GET ", servers.host, "/hello"), "--allow-push",
               servers.host + "/git/app:x"};
  const std::pair<const char*, const char*> requests[] = {
      {"GET", "/hello"},
      {"GET", "/x/../hello"},
      {"PUT", "/hello"},
      {"GET", "/hello?_method=PUT"},
      {"GET", "/%zz"},
      {"GET", "/git/app.git/info/refs?service=git-receive-pack"},
      {"GET", "/git/b.git/info/refs"}};
  std::string decisions;
  for (const auto& [method, path] : requests) {
    const std::string url = servers.url("https", path);
    const Result checked = box.sbx(Strings{"check", "--json", "--url", url, "--method", method} + box.flags);
    const bool is_refused = box.inside(status_of_curl(cat("-X ", method, ' ', sh_word(url)))).out == "403";
    CHECK(checked.code == (is_refused ? 4 : 0));
    decisions += Record(checked.out)["decision"][0];
  }
  CHECK(decisions == "aadddad");
  CHECK(box.sbx({"check", "--url", "https://example.test", "--net", "ask"}).code == 3);
  CHECK(box.sbx({"check", "--url", "http://10.0.0.1", "--net", "ask"}).code == 4);
  CHECK(box.sbx({"check", "--url", "example.test"}).says_once("is not an HTTP URL"));
}

}  // namespace

}  // namespace sbx::test
