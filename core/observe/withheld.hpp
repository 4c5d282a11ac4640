#pragma once

#include "core/model/sandbox_spec.hpp"

namespace sbx {

// Names the withheld variables that the caller's previous run did not have, and remembers this run's.
std::optional<Notice> notice_of_withheld(const SandboxSpec& spec);

}  // namespace sbx
