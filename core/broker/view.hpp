#pragma once

#include <chrono>
#include <set>

#include "core/broker/cache_copies.hpp"
#include "core/broker/run_state.hpp"

namespace sbx::broker {

// Where a path leads for the command.
struct Location {
  std::string shown;  // as the command knows it, without links
  std::string path;   // on the host; no link, unless it is the last name and not to be followed
  int error = 0;
  bool is_moved = false;   // the kernel would find something else
  bool is_hidden = false;  // the host may have it, but the command does not
  bool ends_in_slash = false;
  bool ends_in_dots = false;
  bool is_magic_link = false;  // such as /proc/1/fd/0, which only the kernel can follow
  std::string asked;           // as it was named, but absolute
  Strings private_entries;     // the entries of /tmp and the like that it has led through
};

// The files as the mounts of the native backend would show them. It only finds places: nothing here decides
// what the command may do there.
class View {
 public:
  explicit View(RunState& run);

  // True if PATH, which is absolute, surely means to the kernel what it does here.
  bool is_plainly_hosts(const std::string& path) const;
  Location locate(pid_t thread, const std::string& path, bool follows);

  // For a call that only the command itself can make, such as chdir or exec. Puts a link into the host's /tmp
  // if it must. False if the kernel cannot be led there.
  bool lead_kernel_to(pid_t thread, const Location& place);
  // The host's programs would follow them too, so each goes when THREAD makes its next call, or after a
  // second.
  void take_back_links(pid_t thread);
  std::optional<Duration> time_to_look() const;

  // What the command has made of each of the spec's git configs, where it was shown a copy.
  std::vector<std::optional<std::string>> git_configs() const;
  // After NODE has been renamed to PLACE.
  void note_replaced(const Location& place, const Fd& node);

  CacheCopies caches;

 private:
  struct StandIn {
    const std::string* content;
    std::string copy;
    bool is_made = false;
    Fd latest;  // of a git config: the scratch directory is gone before it is read
  };

  bool leads_on(const std::string& path) const;
  bool is_direct(const std::string& path, bool follows) const;
  void place(Location& at, bool is_last);
  void place_stand_in(Location& at, StandIn& file);
  void place_private(Location& at, const std::string& top, const std::string& backing, bool is_last);
  std::optional<std::string> step(pid_t thread, Location& at, bool is_last, bool follows);

  const RunState& run_;
  const FileView& files_;
  std::map<std::string, StandIn, TreeOrder> stand_ins_;
  std::map<std::string, std::string, TreeOrder> links_;
  std::set<std::string> made_ways_;
  struct PlacedLink {
    std::set<pid_t> users;
    std::chrono::steady_clock::time_point expiry;
  };
  std::map<std::string, PlacedLink> placed_;
};

}  // namespace sbx::broker
