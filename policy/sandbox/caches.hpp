#pragma once

#include "policy/sandbox/extras.hpp"

namespace sbx {

// Overlays the caller's caches for the kinds of project at the top of the workspace and on the way to the
// starting directory. Without MAY_OVERLAY, Go gets its module cache as a read-only proxy. Gives lines for
// add_settings().
std::map<std::string_view, std::string> add_caches(const Extras& extras, SandboxSpec& spec,
                                                   const Policy& policy, bool may_overlay);

}  // namespace sbx
