#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <set>

#include "core/changes/protected_writes.hpp"
#include "core/model/launch.hpp"
#include "core/model/service.hpp"

namespace sbx {

// Keeps a path denied or protected when the host replaces it or makes it during the run, by covering it anew.
//
// It looks before each exec, and every few milliseconds. Only a run that lasts gets an inotify instance,
// which takes up to 15 ms to close.
class PathWatch final : public Service {
 public:
  using Coverer = std::function<Cover(const MountStep&)>;
  using Listener = std::function<void(const FileAlert&)>;

  // With HAS_CONFIG_COPIES, git's configs are links to the command's copies.
  PathWatch(const SandboxSpec& spec, ProtectedWrites& writes, bool has_config_copies, Coverer coverer,
            Listener listener);

  // Catches up, while a call of the command's waits.
  void look();
  // What the command makes itself is no secret from it.
  void note(const FileWrite& write);

  std::optional<Duration> add_waits(std::vector<pollfd>& waits) override;
  void work(std::span<const pollfd> waits) override;
  bool drain() override;

 private:
  using Clock = std::chrono::steady_clock;
  // When each was last listed.
  using Directories = std::map<std::string, FileTime>;

  void find_directories();
  void add_way_to(std::string_view directory);
  void begin_notices();
  void watch(const std::string& directory);
  void take_notices();
  void sweep(Directories& directories);
  void list(const std::string& directory);
  void check(const std::string& path, bool may_be_directory);
  bool could_hold_match(const std::string& directory) const;
  bool is_commands_own(const std::string& path, FileTime changed) const;
  enum class Arrival { made, replaced, back };
  void guard(const std::string& path, Access access, Arrival arrival);

  const SandboxSpec& spec_;
  ProtectedWrites& writes_;
  bool has_config_copies_;
  Coverer coverer_;
  Listener listener_;
  // Those on the way to a rule, and the many more in which a wildcard could match.
  Directories near_, far_;
  bool has_directories_ = false, needs_sweeps_ = true;
  int sweeps_ = 0;
  Fd inotify_;
  std::map<int, std::string> watched_;
  std::map<std::string, Access> guarded_;
  std::map<std::string, std::pair<ino_t, FileTime>> seen_;
  std::map<std::string, FileTime, std::less<>> made_;
  std::set<std::string> told_, vanished_;
  Clock::time_point started_ = Clock::now(), next_sweep_, next_far_sweep_;
};

}  // namespace sbx
