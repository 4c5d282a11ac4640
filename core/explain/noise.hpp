#pragma once

#include "core/model/sandbox_spec.hpp"

namespace sbx {

// What the sandbox has of its own, so that the host's is not missed.
bool is_provided(const std::string& path, const SandboxSpec& spec);
// What programs try as a matter of course, and do well without.
bool is_noise(const std::string& path, const SandboxSpec& spec);

}  // namespace sbx
