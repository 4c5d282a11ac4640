#pragma once

#include "core/sys/caller.hpp"
#include "policy/sandbox/home_paths.hpp"

namespace sbx {

// The workspace is CHOSEN_WORKSPACE if that is given, else the git work tree around DIRECTORY, else
// DIRECTORY, unless these hold more than a project. Throws if either is no directory.
Place find_place(const HomePaths& home, const std::string& directory, const std::string& chosen_workspace);

}  // namespace sbx
