#pragma once

#include <vector>

#include "cli/arguments/command.hpp"
#include "policy/config/review.hpp"

// What the `sbx policy` commands share.
namespace sbx {

// The policy options and --json.
std::vector<Option> policy_report_options();
// Those that pick the workspace, and --json.
std::vector<Option> workspace_report_options();

// Throws where there is no workspace.
std::string workspace_policy_path(const config::Context& context);

// A review that also throws for what only a run looks at: the ids of gaps, and the patterns to redact.
config::FileReview review_as_a_run_would(Layer layer, const std::string& path,
                                         const config::Context& context);

}  // namespace sbx
