#pragma once

#include "core/model/policy.hpp"
#include "policy/sandbox/home_paths.hpp"
#include "policy/sandbox/view_builder.hpp"

namespace sbx {

// Adds the workspace, and the four path lists of the policy with their globs expanded. Throws for a grant
// that cannot be meant.
void add_policy_paths(ViewBuilder& view, const FilesystemPolicy& policy, const Place& place,
                      const Origin& workspace_origin, const HomePaths& home);

}  // namespace sbx
