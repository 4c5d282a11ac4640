#pragma once

#include "core/changes/box/layer.hpp"

namespace sbx::box {

// The hunks of a unified diff, with three lines of context.
std::string hunks_between(std::string_view before, std::string_view after);

// As `git diff` would show it under NAME. Empty for a directory.
std::string patch_for(const Change& change, const std::string& name, Tree& host, Tree& box);

}  // namespace sbx::box
