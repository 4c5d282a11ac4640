#pragma once

#include <vector>

#include "core/base/text.hpp"
#include "core/model/policy.hpp"
#include "policy/sandbox/home_paths.hpp"
#include "policy/sandbox/view_builder.hpp"

namespace sbx {

// Adds the workspace, and the path lists of the policy with their globs expanded. Throws for a grant
// that cannot be meant.
void add_policy_paths(ViewBuilder& view, const FilesystemPolicy& policy, SandboxSpec& spec,
                      const Origin& workspace_origin, const HomePaths& home);
// Once the view is built: the restrictions that may yet come to match.
void add_guarded_paths(SandboxSpec& spec, const ViewBuilder& view, const FilesystemPolicy& policy);

}  // namespace sbx
