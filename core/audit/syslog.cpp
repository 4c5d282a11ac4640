#include "core/audit/syslog.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>

#include <nlohmann/json.hpp>

#include "core/audit/record_view.hpp"
#include "core/base/error.hpp"
#include "core/base/json.hpp"
#include "core/base/messages.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

// rsyslog cuts a message at 8096 bytes. Quoting can double a part.
constexpr std::size_t longest_message = 7800;
constexpr std::size_t longest_part = 3800;
constexpr std::chrono::microseconds timeout_per_delivery(100);

// A record is one line of JSON without control characters, and so is each part of a long one.
Strings syslog_messages(const std::string& record) {
  if (record.size() <= longest_message) return {record};
  Strings parts;
  for (std::string_view rest = record; !rest.empty(); rest.remove_prefix(parts.back().size())) {
    std::size_t length = std::min(rest.size(), longest_part);
    while (length < rest.size() && (rest[length] & 0xC0) == 0x80) ++length;
    parts.emplace_back(rest.substr(0, length));
  }
  RecordView view;
  view.read(record);
  std::size_t number = 0;
  for (std::string& part : parts) {
    part = cat(R"({"seq":)", view.number("seq").value_or(0), R"(,"part":)", ++number, R"(,"parts":)",
               parts.size(), R"(,"text":)", to_json_line(part), '}');
  }
  return parts;
}

}  // namespace

// Whether the system's file is what turned syslog on cannot be told once the user's file says the same.
std::string syslog_socket_for(const Caller& caller) {
  const std::string named = caller.variable("SBX_SYSLOG_SOCKET");
  return named.empty() || link_status_of(caller.system_policy) ? "/dev/log" : named;
}

void Syslog::send(const Strings& records) {
  for (const std::string& record : records) {
    for (const std::string& message : syslog_messages(record)) {
      if (deliver(message)) continue;
      const int reason = errno;
      if (std::exchange(has_warned_, true)) return;
      warn(cat("not all records reach syslog at ", path_, " (",
               reason == EAGAIN ? "it does not keep up" : std::generic_category().message(reason),
               "); they are in the audit log, and `sbx audit export` gives them"));
      return;
    }
  }
}

// No time and no host: the daemon adds its own. Commands are private, so they go where sudo's do.
bool Syslog::deliver(std::string_view message) {
  const std::string line = cat('<', LOG_AUTHPRIV | LOG_INFO, ">sbx[", ::getpid(), "]: ", message);
  if (socket_ && write(line)) return true;
  // A daemon that was restarted has a new socket.
  return (!socket_ || errno != EAGAIN) && connect() && write(line);
}

bool Syslog::connect() {
  sockaddr_un address{.sun_family = AF_UNIX};
  errno = ENAMETOOLONG;
  if (path_.size() >= sizeof address.sun_path) return false;
  path_.copy(address.sun_path, path_.size());
  for (const int type : {SOCK_DGRAM, SOCK_STREAM}) {
    socket_.reset(::socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    is_stream_ = type == SOCK_STREAM;
    if (socket_ && ::connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0)
      return true;
    if (errno != EPROTOTYPE) break;
  }
  socket_.reset();
  return false;
}

bool Syslog::write(std::string line) {
  if (is_stream_) line += '\0';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      rest.remove_prefix(sent);
    } else if (errno != EAGAIN || !wait_for_room()) {
      // The next line must not continue half of this one.
      if (rest.size() < line.size()) socket_.reset();
      return false;
    }
  }
  timeout_ += timeout_per_delivery;
  return true;
}

bool Syslog::wait_for_room() {
  const auto most = std::chrono::floor<std::chrono::milliseconds>(timeout_);
  if (most.count() <= 0) return false;
  pollfd room{.fd = socket_.get(), .events = POLLOUT};
  const auto started = std::chrono::steady_clock::now();
  ::poll(&room, 1, static_cast<int>(std::min<std::int64_t>(most.count(), 250)));
  const auto waited = std::chrono::steady_clock::now() - started;
  // What a long run has saved up is not spent on a daemon that has stopped.
  timeout_ = room.revents == 0 && waited >= std::chrono::milliseconds(250) ? decltype(timeout_)()
                                                                           : timeout_ - waited;
  return true;
}

}  // namespace sbx
