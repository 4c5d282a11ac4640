#pragma once

#include <functional>
#include <memory>

#include "core/model/backend.hpp"
#include "core/model/risk.hpp"
#include "core/sys/caller.hpp"

namespace sbx {

struct Choice {
  const Backend* backend = nullptr;
  std::vector<Gap> gaps;
  std::unique_ptr<Sandbox> sandbox;  // viable; see Sandbox::await_ready
  Strings passed_over;               // for each earlier backend, why it was not taken
};

// The first backend that policy admits, that works here, and that enforces all that was asked for. A backend
// is probed by setting it up; MEANWHILE is called while that goes on. HEAD_START is that of the first of
// BACKENDS. Throws if there is none.
Choice choose_backend(const Backends& backends, const SandboxSpec& spec, const SandboxPolicy& policy,
                      const std::function<void()>& meanwhile,
                      std::unique_ptr<HeadStart> head_start = nullptr);

bool is_accepted(const Gap& gap, const SandboxPolicy& policy);

}  // namespace sbx
