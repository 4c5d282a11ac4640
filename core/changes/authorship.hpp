#pragma once

#include <sys/types.h>
#include <chrono>
#include <functional>
#include <map>
#include <string>

#include "core/model/service.hpp"
#include "core/sys/files.hpp"

namespace sbx {

// Whether the host has written a path that the command has written too. No file event names its cause, so a
// path is *settled* once the command is done with it: any change after that, without another trapped call, is
// the host's. Until then, every change counts as the command's.
struct Authorship {
  bool is_settled = false;
  bool is_shared = false;  // the host has written it between two of the command's writes
  FileTime changed = 0;    // when it was settled, with this
  std::uint64_t fingerprint = 0;

  bool includes_host(const std::string& path) const;
};

// Settles paths, some 20 ms after the command has closed them.
class Settler final : public Service {
 public:
  explicit Settler(std::function<void(const std::string&)> on_settled = {})
      : on_settled_(std::move(on_settled)) {}

  // THREAD is about to write PATH. AUTHORSHIP must outlast this.
  void note(const std::string& path, Authorship& authorship, pid_t thread);

  std::optional<Duration> add_waits(std::vector<pollfd>& waits) override;
  void work(std::span<const pollfd> waits) override;

 private:
  using Clock = std::chrono::steady_clock;
  struct Write {
    Authorship* authorship;
    pid_t thread;
    Clock::time_point when;
    std::optional<Duration> user_time;  // of the thread, when it was first looked at
  };
  using Writes = std::map<std::string, Write>;

  std::function<void(const std::string&)> on_settled_;
  Writes unsettled_;
  std::multimap<Clock::time_point, Writes::iterator> due_;
};

}  // namespace sbx
