#pragma once

#include "core/audit/run_recorder.hpp"
#include "core/changes/aftermath.hpp"
#include "core/changes/box/box.hpp"

namespace sbx {

std::string review_box_name(const std::string& run_id);

// A run's box.
class HeldChanges {
 public:
  // Opens or makes the box, and adjusts SPEC.
  HeldChanges(Holding holding, const std::string& name, SandboxSpec& spec, const RunFacts& facts,
              RunRecorder& recorder);
  ~HeldChanges();

  void turn_into_copies(SandboxSpec& spec);
  void begin(const SandboxSpec& spec);
  std::vector<FileNews> conclude(const SandboxSpec& spec, const Completion& completion);
  // Empty once it has gone.
  std::string box_name() const { return box_ ? box_->info().name : ""; }

 private:
  void hold_all(SandboxSpec& spec, const Strings& targets);
  void note(const std::string& action);

  Holding holding_;
  const RunFacts& facts_;
  RunRecorder& recorder_;
  std::optional<box::Box> box_;
  bool has_begun_ = false;
};

}  // namespace sbx
