
#include "core/sys/files.hpp"
#include "tests/bench/workbench.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace sbx::bench {
namespace {

// Writes the median milliseconds of a request on a connection that is kept alive.
constexpr std::string_view requesting_code = R"(
import http.client, statistics, sys, time
connection = http.client.HTTPSConnection(sys.argv[1])
def fetch():
    start = time.perf_counter()
    connection.request('GET', '/v1/small'); connection.getresponse().read()
    return time.perf_counter() - start
with open('result', 'w') as result: print(statistics.median(fetch() for _ in range(3000)) * 1000, file=result)
)";

void measure_requests() {
  Workbench bench;
  const std::string authority = bench.workspace() + "/host.pem";
  bench.time({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
              "-subj", "/CN=api.test", "-addext", "subjectAltName=DNS:api.test", "-keyout", "../host.key",
              "-out", authority});
  bench.root().write("home/.config/sbx/policy.toml",
                     cat("[network]\nhosts = {'api.test' = '127.0.0.1'}\nca_file = '", authority, "'\n"));
  bench.root().write("home/project/client.py", requesting_code);
  const test::Process registry(
      {"node", test::source_dir() + "/tests/bench/registry.js"},
      {.environment = {{"PATH", "/usr/local/bin:/usr/bin:/bin"}}, .directory = bench.workspace()});
  std::string port;
  test::eventually([&] { return !(port = read_file(bench.workspace() + "/port").value_or("")).empty(); });

  // The rule is the one that a set for reading has for each of its hosts.
  const std::string host = "api.test:" + port;
  const auto under = [&](bool has_rule, const Strings& command) {
    Strings argv =
        sbx_with({"run", "-q", has_rule ? "--allow-http" : "--allow-host",
                  has_rule ? cat("GET,HEAD ", host, "/**") : host, "-e", "SSL_CERT_FILE=" + authority, "--"});
    argv.insert(argv.end(), command.begin(), command.end());
    return argv;
  };
  std::array<std::vector<double>, 2> delays;
  for (int turn = 0; turn < 10; ++turn) {
    bench.time(under(turn % 2 == 1, {"python3", "client.py", host}));
    delays[turn % 2].push_back(std::stod(read_file(bench.workspace() + "/result").value()));
  }
  show("a request under the host's entry", median_of(delays[0]), "ms");
  show_at_most("added by a rule", median_of(delays[1]) - median_of(delays[0]), "ms", 0.2);

  const Strings install{
      "sh", "-c",
      "exec npm ci --cafile=$SSL_CERT_FILE --cache=/tmp/.npm --no-audit --no-fund --no-update-notifier"};
  const std::vector<double> installs = bench.race({under(false, install), under(true, install)}, 9);
  show("npm ci of 200 packages under the host's entry", installs[0], "ms");
  show_at_most("under a rule for reading, over that", installs[1] / installs[0], "", 1.1);
}

}  // namespace

extern const Benchmark requests{"requests", measure_requests};

}  // namespace sbx::bench
