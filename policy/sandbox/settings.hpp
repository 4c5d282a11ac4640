#pragma once

#include "policy/sandbox/extras.hpp"

namespace sbx {

// Gives the command copies of its tools' settings without their secrets, where SPEC's variables make the
// tools look. A file that cannot be understood is left out, with a caveat in SPEC. DEFAULTS are lines to add,
// by the file's name.
void add_settings(const Extras& extras, SandboxSpec& spec,
                  const std::map<std::string_view, std::string>& defaults);

// For the KEYS of a file that have lost a secret which they need.
Notice notice_of_spoiled(const Strings& keys, const std::string& path);
// Shells' start-up files and agents' hooks, where a grant would let the command write them.
void protect_hook_files(ViewBuilder& view, const HomePaths& home);
// Where the command's tools look for NAME, a path relative to home.
std::string place_inside(std::string_view name, const SandboxSpec& spec, const ViewBuilder& view);

// The same for an interactive shell: its start-up files, and a prompt that shows the sandbox.
void add_start_up_files(const Extras& extras, const SandboxSpec& spec, const Policy& policy);

}  // namespace sbx
