#pragma once

#include "core/model/caller.hpp"

namespace sbx {

// The workspace is CHOSEN_WORKSPACE if that is given, else the git work tree around DIRECTORY, else
// DIRECTORY, unless these hold more than a project. Throws if either is no directory.
Place find_place(const Caller& caller, const std::string& directory, const std::string& chosen_workspace);

}  // namespace sbx
