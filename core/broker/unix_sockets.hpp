#pragma once

#include <variant>

#include "core/broker/files.hpp"
#include "core/broker/held_sockets.hpp"

namespace sbx::broker {

// Unix sockets with connections, on any kernel. The command reaches those at which it has listened itself,
// and those that were granted.
class UnixSockets {
 public:
  UnixSockets(RunState& run, FileBroker& files, Strings granted);

  // ADDRESS is the supervisor's copy of the argument.
  void bind(Notification& call, HeldSocket& socket, const std::string& address);
  // Gives 0 or the error.
  int listen(HeldSocket& socket, int backlog);

  struct Target {
    std::string address;
    std::shared_ptr<const Fd> file;  // that the address leads through
  };
  std::variant<Target, int> route(pid_t thread, const std::string& address);

 private:
  std::string own_abstract_name(std::string_view name) const;
  void adopt_file_of(const HeldSocket& socket);

  RunState& run_;
  FileBroker& files_;
  const Strings granted_;
  const std::string prefix_;  // of every abstract name
  std::map<FileId, Fd> own_;  // held, so that no socket of the host gets the id
};

}  // namespace sbx::broker
