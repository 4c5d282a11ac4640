#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "core/base/error.hpp"
#include "core/sys/files.hpp"
#include "tests/bench/workbench.hpp"

namespace sbx::bench {
namespace {

// Prints the median milliseconds from connecting to the first byte of an answer, then megabytes a second.
constexpr std::string_view client_code = R"(
import socket, statistics, sys, time
address = (socket.gethostbyname(sys.argv[1]), int(sys.argv[2]))
def fetch(request, buffer=bytearray(1 << 18)):
    start = time.perf_counter()
    with socket.socket() as s:
        s.connect(address); s.send(request)
        while s.recv_into(buffer) and request == b'g': pass
        return time.perf_counter() - start
with open('result', 'w') as result:
    print(statistics.median(fetch(b'1') for _ in range(1000)) * 1000, 1024 / fetch(b'g'), file=result)
)";

// Answers "g" with a gigabyte and anything else with a byte.
class ByteServer {
 public:
  ByteServer() : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* raw = reinterpret_cast<sockaddr*>(&address);
    if (::bind(socket_.get(), raw, size) != 0 || ::listen(socket_.get(), 64) != 0 ||
        ::getsockname(socket_.get(), raw, &size) != 0)
      throw system_error("listen", errno);
    port = cat(ntohs(address.sin_port));
    thread_ = std::jthread([this] { serve(); });
  }
  ~ByteServer() { ::shutdown(socket_.get(), SHUT_RDWR); }

  std::string port;

 private:
  void serve() const {
    const std::string megabyte(1 << 20, 'x');
    while (const Fd client{::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      char request = 0;
      if (::read(client.get(), &request, 1) != 1) continue;
      for (int left = request == 'g' ? 1024 : 1; left > 0; --left)
        ::send(client.get(), megabyte.data(), request == 'g' ? megabyte.size() : 1, MSG_NOSIGNAL);
    }
  }

  Fd socket_;
  std::jthread thread_;
};

// The median delay and rate of each. They take turns.
std::pair<std::array<double, 3>, std::array<double, 3>> time_clients(const Workbench& bench,
                                                                     const std::array<Strings, 3>& clients) {
  std::array<std::vector<double>, 3> delays, rates;
  for (std::size_t turn = 0; turn < 5 * clients.size(); ++turn) {
    bench.time(clients[turn % 3]);
    const std::string result = read_file(bench.workspace() + "/result").value();
    delays[turn % 3].push_back(std::stod(result));
    rates[turn % 3].push_back(std::stod(result.substr(result.find(' '))));
  }
  return {{median_of(delays[0]), median_of(delays[1]), median_of(delays[2])},
          {median_of(rates[0]), median_of(rates[1]), median_of(rates[2])}};
}

void measure_network() {
  const Workbench bench;
  const ByteServer server;
  const std::string relay_port = ByteServer().port;
  bench.root().write("home/.config/sbx/policy.toml", "[network]\nhosts = {'api.test' = '127.0.0.1'}\n");
  bench.root().write("home/project/client.py", client_code);
  const pid_t relay =
      bench.start({"socat", cat("TCP-LISTEN:", relay_port, ",bind=127.0.0.1,fork,reuseaddr,nodelay"),
                   cat("TCP:127.0.0.1:", server.port, ",nodelay")});
  const Strings allow{"run", "--allow-host", "api.test:" + server.port, "--"};
  const auto inside = [&allow](const Strings& command) {
    Strings argv = sbx_with(allow);
    argv.insert(argv.end(), command.begin(), command.end());
    return argv;
  };
  const std::array<Strings, 3> clients{Strings{"python3", "client.py", "127.0.0.1", server.port},
                                       inside({"python3", "client.py", "api.test", server.port}),
                                       Strings{"python3", "client.py", "127.0.0.1", relay_port}};
  const auto [delays, rates] = time_clients(bench, clients);
  ::kill(relay, SIGTERM);
  ::waitpid(relay, nullptr, 0);
  show("direct", rates[0], "MB/s");
  show("through socat", rates[2], "MB/s");
  show_at_least("through the allowlist", rates[1], "MB/s", rates[2]);
  show_at_most("added to a connection", delays[1] - delays[0], "ms", 1);
  const std::vector<double> starts = bench.race({sbx_with({"run", "--", "true"}), inside({"true"})}, 100);
  show("added to the start and end of a run", starts[1] - starts[0], "ms");
}

void measure_landlock_network() {
  const Workbench bench;
  const ByteServer server;
  bench.root().write("home/.config/sbx/policy.toml", "[network]\nhosts = {'api.test' = '127.0.0.1'}\n");
  bench.root().write("home/project/client.py", client_code);
  const auto under = [&server](const char* backend) {
    return sbx_with({"run", "--backend", backend, "--allow-host", "api.test:" + server.port, "--", "python3",
                     "client.py", "api.test", server.port});
  };
  const auto [delays, rates] = time_clients(
      bench, {Strings{"python3", "client.py", "127.0.0.1", server.port}, under("native"), under("landlock")});
  show_at_most("added to a connection", delays[2] - delays[0], "ms", 1);
  show("native's throughput", rates[1], "MB/s");
  show_at_least("landlock's over that", rates[2] / rates[1], "", 0.9);
}

}  // namespace

extern const Benchmark network{"network", measure_network};
extern const Benchmark landlock_network{"landlock-network", measure_landlock_network};

}  // namespace sbx::bench
