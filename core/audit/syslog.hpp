#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "core/base/text.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/fd.hpp"

namespace sbx {

// /dev/log, or $SBX_SYSLOG_SOCKET on a machine without a system policy.
std::string syslog_socket_for(const Caller& caller);

// Copies records to the local syslog daemon. A failure is said once, and is otherwise of no consequence.
class Syslog {
 public:
  explicit Syslog(std::string socket_path) : path_(std::move(socket_path)) {}

  void send(const Strings& records);

 private:
  // These leave the reason in errno.
  bool deliver(std::string_view message);
  bool connect();
  bool write(std::string line);
  bool wait_for_room();

  std::string path_;
  Fd socket_;
  bool is_stream_ = false;
  bool has_warned_ = false;
  // A socket may queue as few as ten messages, so a batch has to wait for even a healthy daemon. This is
  // all the waiting that is left; each delivery adds a little.
  std::chrono::nanoseconds timeout_ = std::chrono::milliseconds(250);
};

}  // namespace sbx
