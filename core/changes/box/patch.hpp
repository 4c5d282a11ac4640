#pragma once

#include "core/changes/box/tree.hpp"

namespace sbx::box {

// The hunks of a unified diff, with three lines of context.
std::string hunks_between(std::string_view before, std::string_view after);

inline constexpr std::size_t largest_patched = 16 << 20;

struct PatchSide {
  Node node;
  std::optional<std::string> content;  // nothing for a file that is too large
};

// As `git diff` would show it under NAME. Empty for a directory.
std::string patch_for(const std::string& name, const PatchSide& old_side, const PatchSide& new_side);
std::string patch_for_rename(const std::string& from, const Node& old, const std::string& to,
                             const Node& now);

}  // namespace sbx::box
