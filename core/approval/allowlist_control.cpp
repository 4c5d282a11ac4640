#include "core/approval/allowlist_control.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include "core/base/path.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

// A run that is killed leaves its socket. A young one may be about to listen.
void remove_dead_sockets(const std::string& directory) {
  constexpr std::time_t minute = 60;
  for (const DirectoryEntry& entry : list_directory(directory)) {
    const std::string path = join_path(directory, entry.name);
    const auto status = link_status_of(path);
    if (status && status->st_mtime + minute < std::time(nullptr) && !connect_in(directory, entry.name) &&
        errno == ECONNREFUSED)
      ::unlink(path.c_str());
  }
}

}  // namespace

AllowlistControl::AllowlistControl(const std::string& state_dir, const std::string& run,
                                   std::function<void(const std::string&)> on_request)
    : directory_(state_dir + "/allowlists"), run_(run), on_request_(std::move(on_request)) {
  make_directories(directory_);
  remove_dead_sockets(directory_);
  listener_ = listen_in(directory_, run);
  if (!listener_) throw system_error("listen in " + directory_, errno);
}

AllowlistControl::~AllowlistControl() { ::unlink(join_path(directory_, run_).c_str()); }

void AllowlistControl::reply(const std::string& pattern, const std::string& obstacle) {
  for (const Client& client : clients_) {
    if (client.pattern == pattern) client.line.send(obstacle);
  }
}

std::optional<Duration> AllowlistControl::add_waits(std::vector<pollfd>& waits) {
  waits.push_back({listener_.get(), POLLIN, 0});
  for (const Client& client : clients_) waits.push_back({client.line.fd(), POLLIN, 0});
  return std::nullopt;
}

void AllowlistControl::work(std::span<const pollfd> waits) {
  auto client = clients_.begin();
  for (const pollfd& wait : waits.subspan(1)) {
    const auto pattern = wait.revents != 0 ? client->line.receive_only<std::string>() : std::nullopt;
    if (pattern) on_request_(client->pattern = *pattern);
    client = wait.revents != 0 && !pattern ? clients_.erase(client) : std::next(client);
  }
  if (Fd socket{waits[0].revents != 0 ? ::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC) : -1})
    clients_.push_back({Line(std::move(socket))});
}

std::optional<std::string> AllowlistControl::request(const std::string& state_dir, const std::string& run,
                                                     const std::string& pattern) {
  constexpr int longest_wait_ms = 10'000;
  const Line line(connect_in(state_dir + "/allowlists", run));
  if (line.fd() < 0) return std::nullopt;
  line.send(pattern);
  pollfd wait{line.fd(), POLLIN, 0};
  if (::poll(&wait, 1, longest_wait_ms) <= 0)
    return "the run does not answer, and gets the host if it is continued";
  return line.receive_only<std::string>();
}

}  // namespace sbx
