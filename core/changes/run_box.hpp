#pragma once

#include "core/changes/box/box.hpp"
#include "core/changes/inspector.hpp"
#include "core/model/run_request.hpp"

namespace sbx {

std::string review_box_name(const std::string& run_id);

// A run's box.
class RunBox {
 public:
  using Listener = std::function<void(const BoxChange&)>;

  // Opens or makes the box, and adds it to DRAFT, a spec that is being planned. Without MAY_OVERLAY it holds
  // copies.
  RunBox(const RunRequest& request, const std::string& run_id, bool may_overlay, SandboxSpec& draft,
         Listener listener);
  ~RunBox();

  void begin(const SandboxSpec& spec);
  std::vector<FileAlert> conclude(const SandboxSpec& spec, const Completion& completion);
  // Empty once it has gone.
  std::string box_name() const { return box_ ? box_->info().name : ""; }

 private:
  void hold_all(SandboxSpec& spec, const Strings& targets);
  void note(const std::string& action);

  BoxMode mode_;
  Listener listener_;
  std::optional<box::Box> box_;
  bool has_begun_ = false;
};

}  // namespace sbx
