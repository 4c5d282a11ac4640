#pragma once

#include "core/audit/journal.hpp"
#include "core/model/run_request.hpp"

namespace sbx {

// What the steps of one run share.
struct Attempt {
  const RunRequest& request;
  const RunContext& context;
  RunFacts facts;
  std::optional<Journal> journal;         // once the policy is loaded
  std::unique_ptr<HeadStart> head_start;  // the first backend's, until a backend is chosen

  RunRecorder& recorder() { return journal->recorder(); }
};

}  // namespace sbx
