#pragma once

#include <memory>

#include "core/model/backend.hpp"
#include "core/supervisor/launcher.hpp"

namespace sbx {

// Starts the sandbox's processes and gives the supervisor's side of them.
std::unique_ptr<Sandbox> start_sandbox(std::unique_ptr<Confinement> confinement);

}  // namespace sbx
