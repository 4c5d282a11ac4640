#pragma once

#include "core/box/tree.hpp"

// The marks that overlayfs leaves in its upper directory.
namespace sbx::box {

// Stands for a name that was deleted.
inline bool is_whiteout(const Node& node) { return S_ISCHR(node.mode); }

// A directory that was made anew, so that nothing of the host's shows in it.
bool is_opaque(Tree& upper, const std::string& path);
bool lies_in_opaque(Tree& upper, const std::string& path);
bool make_opaque(Tree& upper, const std::string& path);

// Whether nothing of the host's shows at PATH, where UPPER has NODE.
bool hides_host(Tree& upper, const std::string& path, const Node& node);
bool was_copied_up(Tree& upper, const std::string& path);

}  // namespace sbx::box
