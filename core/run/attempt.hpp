#pragma once

#include <memory>
#include <optional>

#include "core/audit/journal.hpp"
#include "core/model/backend.hpp"
#include "core/model/planner.hpp"
#include "core/model/run_request.hpp"

namespace sbx {

// One try at running a request. It is filled in step by step, so that one which fails early can be recorded.
struct Attempt {
  Attempt(const RunRequest& asked, const RunContext& given);

  // Finds the place, loads the policy and judges the command. Touches nothing.
  void assess();
  RunRecorder& recorder() { return journal->recorder(); }

  const RunRequest& request;
  const RunContext& context;
  RunFacts facts;
  Policy policy;
  Verdict verdict;
  bool is_allowed_if_undoable = false;  // though the verdict asks
  Strings secret_values;
  HelperAnswers helper_answers;
  std::optional<Journal> journal;         // once the policy is loaded
  std::unique_ptr<HeadStart> head_start;  // the first backend's, until a backend is chosen
};

}  // namespace sbx
