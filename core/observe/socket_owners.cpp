#include "core/observe/socket_owners.hpp"

#include "core/base/path.hpp"
#include "core/sys/files.hpp"

namespace sbx {

// On a busy machine the kernel's table is slow to list, and the command's calls wait meanwhile.
void SocketOwners::look_for(int port, const Trail& trail) {
  constexpr int share_of_time = 50;
  const Clock::time_point start = Clock::now();
  programs_.erase(port);
  if (spent_ > Duration(50) + (start - started_) / share_of_time) return;
  programs_[port] = find(port, trail);
  spent_ += Clock::now() - start;
}

std::string SocketOwners::find(int port, const Trail& trail) {
  if (trail.command_pid() == 0) return {};
  std::optional<net::TcpTable> table;
  std::set<pid_t> seen;
  const ExecTrail execs = trail.execs();
  for (auto call = execs.rbegin(); call != execs.rend(); ++call) {
    const std::string process = cat("/proc/", call->pid);
    if (!seen.insert(call->pid).second) continue;
    for (const DirectoryEntry& descriptor : list_directory(process + "/fd")) {
      const std::string target = read_link(cat(process, "/fd/", descriptor.name)).value_or("");
      if (!target.starts_with("socket:")) continue;
      if (!table) table = net::TcpTable::read(process);
      if (table->sockets.count(port) != 1) return {};
      if (target == cat("socket:[", table->sockets.find(port)->second, ']'))
        return std::string(base_name(call->path));
    }
  }
  return {};
}

std::string SocketOwners::program_at(int port) const {
  const auto found = programs_.find(port);
  return found == programs_.end() ? "" : found->second;
}

}  // namespace sbx
