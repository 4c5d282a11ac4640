#pragma once

#include <optional>
#include <string>

#include "core/model/sandbox_spec.hpp"

namespace sbx {

// The directories on PATH and the system's, less those that a command may write or could have written.
std::string helper_search_path(const SandboxSpec& spec);

// On PATH or in the system's directories, but never where the command could have put it.
std::optional<std::string> find_helper(const std::string& name, const SandboxSpec& spec);

}  // namespace sbx
