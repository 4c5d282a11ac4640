#include "tests/conformance/servers.hpp"

namespace sbx::test {
namespace {

const std::string as_bearer = "curl -fsS -H \"Authorization: Bearer $API_KEY\" ";

struct SecretServers : Servers {
  explicit SecretServers(Box& box) : Servers(box) {
    policy(cat("ca_file = '", authority, "'"));
    box.flags = {"--secret", "API_KEY@api.test:" + https, "--secret", "API_KEY@api.test:" + http};
  }
};

PROMISE(built_in_sandboxes, "a secret reaches its host from any client, and no other host") {
  const SecretServers servers(box);
  const std::string url = servers.url("https", "/whoami");
  box.prints(as_bearer + url, "known");
  CHECK(net_events(box).at(0).texts("secrets") == Strings{"API_KEY"});
  box.prints("curl -fsS -u me:$API_KEY " + url, "known");
  box.prints(as_bearer + servers.url("http", "/whoami"), "known");
  box.prints(cat("node -e \"fetch('", url, "', {headers: {authorization: 'Bearer ' + process.env.API_KEY}})",
                 ".then(r => r.text()).then(console.log)\""),
             "known");
  box.prints(
      python(cat(
          "import ssl, urllib.request as r\nc = ssl.create_default_context(); c.verify_flags |= "
          "ssl.VERIFY_X509_STRICT\n",
          "print(r.urlopen(r.Request('", url,
          "', headers={'Authorization': 'Bearer ' + os.environ['API_KEY']}), context=c).read().decode())")),
      "known");

  box.write("../other/seen", "");
  box.flags = box.flags + Strings{"--allow-host", "other.test:" + servers.https};
  // Its own certificate shows that this one is not opened.
  box.prints(cat(as_bearer, "--cacert ca.pem ", servers.url("https", "/whoami", "other.test")), "stranger");
  CHECK(box.inside(cat(as_bearer, "-H 'Host: other.test' ", url)).says_once("names another host"));
  CHECK(!mentions(servers.seen(), real_token));
}

PROMISE(self_made_sandboxes, "git sends a secret from a file as its password") {
  const SecretServers servers(box);
  box.repository("../other/source");
  box.set_up("cd ../other; git clone -q --bare source private.git; git -C private.git update-server-info");
  box.write("token", cat("\xef\xbb\xbf", real_token, "\r\n"));
  box.launch.environment.erase("API_KEY");
  box.flags = {};
  servers.policy(cat(
      "ca_file = 'ca.pem'\n[secrets.FORGE]\nfrom = 'file:token'\nhosts = ['api.test:", servers.https, "']"));
  box.allows("git clone -q " + servers.url("https", "/private.git", "me:$FORGE@api.test"));
  CHECK(box.has("private/README"));
  box.stops("cat token", [](const Result& result) { return mentions(result.out, real_token); });
  box.allows("echo " + real_token);
  CHECK(
      !mentions(box.sbx({"audit", "export"}).out + box.sbx({"check", "--json", "--", "echo", real_token}).out,
                real_token));
}

PROMISE(built_in_sandboxes, "a secret's value is nowhere inside, nor in the log") {
  const SecretServers servers(box);
  box.launch.environment["COPY"] = "x" + real_token;
  box.flags = box.flags + Strings{"-e", "COPY", "-e", "API_KEY", "--record"};
  const auto shows_it = [](const Result& result) { return mentions(result.out + result.err, real_token); };
  box.stops("env; cat /proc/*/environ /proc/*/cmdline /.sbx/* || true", shows_it);
  box.stops("echo " + real_token + "; cat /proc/*/cmdline", shows_it);
  CHECK(box.inside("echo $API_KEY").out == box.inside("echo $API_KEY").out);
  box.prints(cat("curl -fsS -H 'Authorization: Bearer ", real_token, "' ", servers.url("https", "/whoami")),
             "known");
  box.flags = box.flags + Strings{"--net", "off"};
  box.stops("env; echo " + real_token, shows_it);
  CHECK(!box.outside(cat("grep -rqF ", real_token, ' ', box.state)).ok());
}

PROMISE(self_made_sandboxes, "an echo of a secret is masked") {
  const SecretServers servers(box);
  const std::string stars(real_token.size(), '*');
  for (const char* scheme : {"https", "http"}) {
    box.prints(as_bearer + servers.url(scheme, "/drip"), "Bearer " + stars);
    const std::string echo = box.inside(as_bearer + "-i " + servers.url(scheme, "/echo")).out;
    CHECK(mentions(echo, cat("X-Echo: Bearer ", stars, "\r\n")));
    CHECK(echo.ends_with(cat("Bearer ", stars, " Bearer%20", stars, "****")));
    box.prints("curl -fsS -u me:$API_KEY " + servers.url(scheme, "/drip"),
               cat("Basic bWU6", std::string(25, '*'), "Q=="));
  }
  CHECK(mentions(servers.seen(), real_token));
}

PROMISE(self_made_sandboxes, "a host whose certificate is not trusted gets no secret") {
  const SecretServers servers(box);
  box.flags = box.flags + Strings{"--secret", "API_KEY@a.b.api.test:" + servers.https};
  CHECK(box.inside(as_bearer + "-k " + servers.url("https", "/", "a.b.api.test"))
            .says_once("hostname mismatch"));
  servers.policy("");
  const Result result = box.inside(as_bearer + "-k " + servers.url("https", "/whoami"));
  CHECK(!result.ok());
  CHECK(result.says_once("network.ca_file"));
  CHECK(servers.seen().empty());
}

PROMISE(self_made_sandboxes, "plain HTTP takes no secret through a proxy, and a tunnel does") {
  const SecretServers servers(box);
  box.launch.environment["HTTPS_PROXY"] = "127.0.0.1:" + servers.proxy;
  const Result plain = box.inside(as_bearer + servers.url("http", "/whoami"));
  CHECK(plain.out == "stranger");
  CHECK(plain.says_once("API_KEY was left out"));
  box.prints(as_bearer + servers.url("https", "/whoami"), "known");
}

PROMISE(self_made_sandboxes, "HTTP works as before where it is opened") {
  const SecretServers servers(box);
  const auto url = [&](std::string_view path) { return servers.url("https", path); };
  box.prints(cat(as_bearer, url("/whoami "), url("/hello "), url("/whoami")), "knownhelloknown");
  CHECK(net_events(box).size() == 1);
  box.prints(cat(as_bearer, "-I ", url("/hello "), url("/hello"), " | grep -c ^HTTP"), "2");
  box.prints(cat(as_bearer, "--compressed ", url("/gzip")), "packed");
  box.set_up("head -c 3M /dev/urandom >data");
  const std::string digest = box.outside("sha256sum data").out.substr(0, 64);
  for (const char* how : {"", "-H 'Transfer-Encoding: chunked' ", "-H 'Expect: 100-continue' "})
    box.prints(cat(as_bearer, how, "--data-binary @data ", url("/upload")), digest);
  box.prints(cat(as_bearer, "-N ", url("/stream"), " | { read line; echo $line; curl -fsS ", url("/release"),
                 "; cat; }"),
             "first\nsecond");
  box.prints(
      python(cat("import socket, ssl\ns = "
                 "ssl.create_default_context().wrap_socket(socket.create_connection(('api.test', ",
                 servers.https, ")), server_hostname='api.test').makefile('rwb', 0)\n",
                 "s.write(b'GET /upgrade HTTP/1.1\\r\\nHost: api.test\\r\\nUpgrade: shout\\r\\n\\r\\n')\n",
                 "while s.readline().strip(): pass\ns.write(b'not http\\n'); print(s.readline().decode())")),
      "NOT HTTP");
  box.flags = {"--secret", "API_KEY@api.test:" + servers.counter};
  box.prints(python(cat("from socket import *\nprint(create_connection(('api.test', ", servers.counter,
                        ")).recv(5).decode())")),
             "ready");
}

PROMISE(self_made_sandboxes, "a secret that cannot be read stops the run") {
  box.flags = {"--secret", "API_KEY@api.test"};
  CHECK(box.run({"true"}).says_once("$API_KEY is not set"));
  for (const std::string value : {" ", "two\nlines-of-it"}) {
    box.launch.environment["API_KEY"] = value;
    const Result result = box.run({"true"});
    CHECK(result.code == 125);
    CHECK(result.says_once("the secret API_KEY"));
    CHECK(!mentions(result.err, "lines-of-it"));
  }
  box.launch.environment["API_KEY"] = real_token;
  box.flags = box.flags + Strings{"--net", "open"};
  CHECK(box.run({"true"}).says_once("cannot enforce the secret"));
}

PROMISE(self_made_sandboxes, "a stand-in has its token's prefix, and tells nothing else of it") {
  const SecretServers servers(box);
  const auto stand_in_for = [&](const std::string& value) {
    box.launch.environment["API_KEY"] = value;
    return box.inside("echo $API_KEY").out;
  };
  const std::string first = stand_in_for("ghp_" + std::string(36, 'a'));
  CHECK(first.starts_with("ghp_sbx"));
  CHECK(stand_in_for("ghp_" + std::string(50, 'b')) == first);
  box.enter("../other");
  CHECK(stand_in_for("ghp_" + std::string(36, 'a')) != first);
}

PROMISE(self_made_sandboxes, "a secret's command runs outside, once, and never from the workspace") {
  const Servers servers(box);
  const auto take_from = [&](const std::string& command) {
    servers.policy(cat("ca_file = 'ca.pem'\n[secrets.KEY]\nfrom = 'command:", command,
                       "'\nhosts = ['api.test:", servers.https, "']"));
  };
  const std::string helper = cat("echo run >>", box.other, "/runs; echo $API_KEY");
  box.program("../home/bin/vault", helper);
  box.program("bin/vault", "echo planted");
  box.launch.environment["PATH"] =
      cat(box.workspace, "/bin:", box.home, "/bin:", box.launch.environment["PATH"]);
  take_from("vault read | head -n 1");
  CHECK(box.sbx({"run", "--dry-run", "--", "true"}).ok());
  box.prints("curl -fsS -H \"Authorization: Bearer $KEY\" " + servers.url("https", "/whoami"), "known");
  CHECK(box.read("../other/runs") == "run\n");

  take_from(cat("sh ", box.workspace, "/bin/vault"));
  CHECK(box.run({"true"}).says_once("could have written"));
  take_from("echo not logged in >&2; false");
  CHECK(box.run({"true"}).says_once("its command failed"));
  take_from("read answer </dev/tty");
  CHECK(box.run({"true"}).code == 125);
  take_from("sleep 600");
  CHECK(box.run({"true"}).says_once("no answer within 15s"));
}

PROMISE(self_made_sandboxes, "a value that the run is given reaches neither the log nor a recording") {
  box.flags = {"--record", "-e", "API_TOKEN=plainword", "-e", "SALT=a1b2c3d4e5f6g7"};
  box.prints("/bin/echo $API_TOKEN $SALT; printf 'password: |\\n  %s\\nend\\n' $(echo 5 | tr 5 X)YZZY",
             "plainword a1b2c3d4e5f6g7\npassword: |\n  XYZZY\nend");
  const std::string log = box.sbx({"audit", "export"}).out;
  for (const char* value : {"plainword", "a1b2c3d4e5f6g7", "XYZZY"}) CHECK_FALSE(mentions(log, value));
}

}  // namespace
}  // namespace sbx::test
