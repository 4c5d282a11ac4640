#include <fcntl.h>
#include <sys/wait.h>

#include <chrono>

#include "core/base/error.hpp"
#include "core/sys/fd.hpp"
#include "core/sys/files.hpp"
#include "tests/bench/workbench.hpp"

namespace sbx::bench {
namespace {

void measure_mcp() {
  constexpr std::string_view call =
      R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"exec","arguments":{"command":"true"}}})"
      "\n";
  const Workbench bench;
  bench.time({"mkfifo", "../requests", "../responses"});
  const pid_t server =
      bench.start({"sh", "-c", cat("exec ", sbx_with({})[0], " mcp <../requests >../responses")});
  Fd requests(::open((bench.home() + "/requests").c_str(), O_WRONLY | O_CLOEXEC));
  const Fd responses(::open((bench.home() + "/responses").c_str(), O_RDONLY | O_CLOEXEC));
  std::vector<double> served, direct;
  for (int round = 0; round < 300; ++round) {
    std::array<char, 4096> response{};
    const auto start = std::chrono::steady_clock::now();
    write_all(requests.get(), call);
    if (::read(responses.get(), response.data(), response.size() - 1) <= 0 ||
        !mentions(response.data(), R"("exit_code":0)"))
      throw Error(cat("exec failed: ", response.data()));
    served.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
    direct.push_back(bench.time(sbx_with({"run", "-c", "true"})));
  }
  requests.reset();
  ::waitpid(server, nullptr, 0);
  show("sbx run -c true", median_of(direct), "ms");
  show_at_most("an MCP exec of true, over that", median_of(served) / median_of(direct), "", 1.5);
}

}  // namespace

extern const Benchmark mcp{"mcp", measure_mcp};

}  // namespace sbx::bench
