#pragma once

#include <sys/types.h>
#include <map>
#include <set>
#include <string_view>

namespace sbx::net {

// What /proc/net/tcp and tcp6 say.
struct TcpTable {
  void add(std::string_view text);
  // Of the network that this process is in, or another whose /proc directory is given.
  static TcpTable read(std::string_view process = "/proc/self");

  std::set<int> listening;
  std::map<ino_t, int> listeners;     // their ports, by socket
  std::multimap<int, ino_t> sockets;  // those that are connected, by their own port
  std::set<int> connected;            // at either end, now or in the last minute
};

}  // namespace sbx::net
