#pragma once

#include <list>

#include "core/ipc/channel.hpp"
#include "core/model/service.hpp"

namespace sbx {

// How `sbx allow` reaches a live allowlist: by the socket allowlists/RUN in the state directory, which no
// sandbox shows.
class AllowlistControl final : public Service {
 public:
  // Throws.
  AllowlistControl(const std::string& state_dir, const std::string& run,
                   std::function<void(const std::string&)> on_request);
  ~AllowlistControl() override;

  // To those who have asked for PATTERN. OBSTACLE is empty if it was added.
  void reply(const std::string& pattern, const std::string& obstacle);

  std::optional<Duration> add_waits(std::vector<pollfd>& waits) override;
  void work(std::span<const pollfd> waits) override;

  // From another process. Gives the obstacle, or nothing if RUN has no live allowlist.
  static std::optional<std::string> request(const std::string& state_dir, const std::string& run,
                                            const std::string& pattern);

 private:
  using Line = Channel<std::variant<std::string>, std::variant<std::string>>;
  struct Client {
    Line line;
    std::string pattern;
  };

  const std::string directory_, run_;
  std::function<void(const std::string&)> on_request_;
  Fd listener_;
  std::list<Client> clients_;
};

}  // namespace sbx
