#pragma once

#include <unordered_set>

#include "core/broker/run_state.hpp"

namespace sbx::broker {

// Shows the host's caches copy-on-write without a mount: each file is copied when the command first names it,
// and from then on the copy serves. So a run pays for what it uses, once for each workspace.
class CacheCopies {
 public:
  explicit CacheCopies(RunState& run) : run_(run), plan_(run.plan) {}

  // Each takes a path without links, and does nothing unless it lies among the copies.
  bool holds(std::string_view path) const { return !original_of(path).empty(); }
  // Its directory must have been fetched. A directory comes empty.
  void fetch(const std::string& path);
  void fetch_entries(const std::string& directory, bool at_any_depth);

 private:
  std::string original_of(std::string_view path) const;

  RunState& run_;
  const BrokerPlan& plan_;
  // Nothing is fetched twice, so what the command removes stays away until the run ends.
  std::unordered_set<std::string> fetched_;
};

}  // namespace sbx::broker
