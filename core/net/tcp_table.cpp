#include "core/net/tcp_table.hpp"

#include <charconv>

#include "core/base/text.hpp"
#include "core/sys/files.hpp"

namespace sbx::net {

void TcpTable::add(std::string_view text) {
  const auto port_in = [](std::string_view endpoint) {
    int port = 0;
    std::from_chars(endpoint.data() + endpoint.find(':') + 1, endpoint.data() + endpoint.size(), port, 16);
    return port;
  };
  for (const std::string_view line : split(text, '\n')) {
    // "0: ADDRESS:PORT ADDRESS:PORT STATE" in hexadecimal, five more fields, and the inode
    std::vector<std::string_view> fields = split(line, ' ');
    std::erase(fields, "");
    if (fields.size() < 10 || !fields[0].ends_with(':')) continue;
    if (fields[3] == "0A") {
      listening.insert(port_in(fields[1]));
      listeners[std::strtoull(fields[9].data(), nullptr, 10)] = port_in(fields[1]);
    } else {
      connected.insert({port_in(fields[1]), port_in(fields[2])});
      if (fields[9] != "0") sockets.emplace(port_in(fields[1]), std::strtoull(fields[9].data(), nullptr, 10));
    }
  }
}

TcpTable TcpTable::read(std::string_view process) {
  TcpTable table;
  for (const auto& [summary, name] : {std::pair{"sockstat", "tcp"}, {"sockstat6", "tcp6"}}) {
    // To list even no socket, the kernel walks a table of all namespaces.
    const std::string counts = read_file(cat(process, "/net/", summary)).value_or("");
    if (!mentions(counts, "TCP: inuse 0") && !mentions(counts, "TCP6: inuse 0"))
      table.add(read_file(cat(process, "/net/", name), 64 << 20).value_or(""));
  }
  return table;
}

}  // namespace sbx::net
