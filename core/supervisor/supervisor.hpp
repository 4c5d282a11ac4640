#pragma once

#include "core/model/backend.hpp"
#include "core/supervisor/launcher.hpp"

namespace sbx {

// The supervisor's side of a sandbox's processes.
class SupervisedSandbox : public Sandbox {
 public:
  // For a backend whose init waits for more than it has inherited.
  virtual void send(const to_init::Message& message) = 0;
};

std::unique_ptr<SupervisedSandbox> start_sandbox(std::unique_ptr<Launcher> launcher);

}  // namespace sbx
