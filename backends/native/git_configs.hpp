#pragma once

#include "backends/common/mounted_view.hpp"

// Git changes its config by renaming a new file over it, which a read-only mount forbids. But it follows a
// link there, so a link to a private copy is mounted over the real one.
namespace sbx::native {

void plan_git_configs(MountedView& view, const std::vector<GitConfig>& configs);
// In init, once the root is built.
void copy_git_configs(const std::vector<GitConfig>& configs);
void return_git_configs(const std::vector<GitConfig>& configs, const Channel& supervisor);

}  // namespace sbx::native
