#pragma once

#include <optional>

#include "core/model/backend.hpp"

namespace sbx {

// Runs a real command in BACKEND, which makes a write that must succeed beside one that must fail, and
// looks at both files from outside. Gives the fault, if there is one; an unclear answer is a fault.
std::optional<Error> probe_backend(const Backend& backend, const Caller& caller,
                                   const SandboxPolicy& settings);

}  // namespace sbx
