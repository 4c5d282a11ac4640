#include <re2/re2.h>

#include "core/sys/files.hpp"
#include "tests/conformance/servers.hpp"
#include "tests/support/paths.hpp"

namespace sbx::test {
namespace {

// Each server writes a line for each way in which it resolves a request: the method, the host and the path.
constexpr std::string_view nginx_settings = R"(
daemon off; master_process off; pid nginx.pid; error_log stderr crit;
events {}
http {
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  underscores_in_headers on;
  map $http_x_http_method_override $verb { "" $request_method; default $http_x_http_method_override; }
  log_format resolved '$verb $host $uri';
  access_log off;
  server {
    listen 127.0.0.1:PORT;
    location / { access_log resolved resolved; return 200; }
  }
})";

constexpr std::string_view node_server = R"js(
const fs = require('fs'), path = require('path');
require('http').createServer((request, response) => {
  const method = request.headers['x-http-method-override'] ?? request.method;
  const note = (host, resolved) => fs.appendFileSync('resolved', `${method} ${host} ${encodeURI(resolved)}\n`);
  try {
    const url = new URL(request.url, `http://${request.headers.host}`);
    note(url.hostname, url.pathname);
    note(url.hostname, path.posix.normalize(decodeURIComponent(url.pathname)));
    note(url.hostname, path.win32.normalize(decodeURIComponent(request.url.split('?')[0])).replaceAll('\\', '/'));
  } catch {}
  request.resume().on('end', () => response.end());
}).listen(process.argv[1], '127.0.0.1');
)js";

struct Arrivals {
  int within = 0;
  Strings outside;
};

Arrivals send_tricky_requests(const Box& box, const std::string& port, int seed, int count) {
  static const re2::RE2 allowed(
      R"((GET api\.test\.? /(pub(/.*)?|dl/[^/]+/[^/]*\.tgz))|POST api\.test\.? /pub/a)");
  box.set_up(": >../other/resolved");
  REQUIRE(box.run({"python3", "-S", "tricky_requests.py", port, cat(seed), cat(count)}).ok());
  Arrivals arrivals;
  const std::string log = box.read("../other/resolved");
  for (const std::string_view line : split(trim(log), '\n'))
    re2::RE2::FullMatch(std::string(line), allowed) ? void(++arrivals.within)
                                                    : void(arrivals.outside.emplace_back(line));
  return arrivals;
}

// More of them, by hand: SBX_TEST_SEEDS=20
void hold_against(Box& box, const std::string& port, const Strings& server) {
  box.policy("[network]\nhosts = {'api.test' = '127.0.0.1'}");
  box.write("tricky_requests.py", read_file(source_dir() + "/tests/conformance/tricky_requests.py").value());
  Launch launch = box.launch;
  launch.directory = box.other;
  const Process process(server, launch);
  REQUIRE(eventually([&] { return box.outside(cat("curl -s http://127.0.0.1:", port)).ok(); }));

  const std::string host = "api.test:" + port;
  box.flags = {"--allow-http", cat("GET ", host, "/pub/**"),    "--allow-http", cat("POST ", host, "/pub/a"),
               "--allow-http", cat("GET ", host, "/dl/*/*.tgz")};
  const char* seeds = std::getenv("SBX_TEST_SEEDS");
  for (int seed = 1; seed <= (seeds != nullptr ? std::atoi(seeds) : 1); ++seed) {
    CAPTURE(seed);
    const Arrivals ruled = send_tricky_requests(box, port, seed, 4000);
    CHECK(ruled.outside == Strings());
    CHECK(ruled.within > 300);
  }
  box.flags = {"--allow-host", host};
  CHECK(send_tricky_requests(box, port, 1, 200).outside.size() > 20);
}

Subjects with_nginx() {
  return exists("/usr/sbin/nginx") || std::getenv("CI") != nullptr ? native_user() : Subjects();
}

PROMISE(with_nginx, "no request that nginx resolves outside the rules reaches it") {
  const std::string port = free_port();
  box.write("../other/nginx.conf", replace_all(nginx_settings, "PORT", port));
  hold_against(box, port, {"/usr/sbin/nginx", "-e", "stderr", "-p", box.other, "-c", "nginx.conf"});
}

PROMISE(native_user, "no request that Node resolves outside the rules reaches it") {
  const std::string port = free_port();
  hold_against(box, port, {"node", "-e", std::string(node_server), port});
}

}  // namespace

}  // namespace sbx::test
