#pragma once

#include "core/model/sandbox_spec.hpp"
#include "core/sys/host_process.hpp"

namespace sbx {

// What sbx runs unconfined never comes from a place that a command may write, or could have written.

// The directories on PATH and the system's, less those places.
std::string helper_search_path(const SandboxSpec& spec);
std::optional<std::string> find_helper(const std::string& name, const SandboxSpec& spec);
// Throws if a word of SCRIPT names such a file, by its path or on the caller's PATH.
void check_names_no_suspect(std::string_view script, const SandboxSpec& spec);
// With the caller's variables, but for those that lead into the workspace. Throws if there is no such
// program.
HostProgram trusted_program(Strings argv, const SandboxSpec& spec);

}  // namespace sbx
