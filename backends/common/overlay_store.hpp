#pragma once

#include "core/model/launch.hpp"
#include "core/sys/fd.hpp"

namespace sbx {

// What runs have written to one overlay, in use for as long as this lives. Two mounts must not share an upper
// directory, so each run has a slot of its own. Beside the private home lie, for each overlay:
//
//   N/upper, N/work   a slot. Once its run has ended, later runs have it as a lower layer
//   kept/             all slots merged, whenever a run finds itself alone
class OverlayStore {
 public:
  // Gives STEP its slot and layers.
  OverlayStore(const SandboxSpec& spec, MountStep& step);
  OverlayStore(OverlayStore&&) = default;
  ~OverlayStore();

 private:
  std::string work_;
  Fd slot_lock_;
};

}  // namespace sbx
