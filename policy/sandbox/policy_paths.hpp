#pragma once

#include <vector>

#include "core/base/text.hpp"
#include "core/model/policy.hpp"
#include "policy/sandbox/home_paths.hpp"
#include "policy/sandbox/view_builder.hpp"

namespace sbx {

struct GlobMatches {
  Strings paths;
  // Directories that could hold a match but cannot be listed.
  Strings unsearchable;
};

// The matches of each absolute pattern, found in one walk that enters only directories that could hold
// one. A matching directory stands for all below it. A pattern without wildcards matches itself, even
// where it does not exist; "**" follows no links.
std::vector<GlobMatches> expand_globs(const Strings& patterns);

// Adds the workspace, and the path lists of the policy with their globs expanded. Throws for a grant
// that cannot be meant.
void add_policy_paths(ViewBuilder& view, const FilesystemPolicy& policy, const Place& place,
                      const Origin& workspace_origin, const HomePaths& home);

}  // namespace sbx
