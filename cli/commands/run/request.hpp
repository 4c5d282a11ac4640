#pragma once

#include "cli/arguments/command.hpp"
#include "core/run/pipeline.hpp"

namespace sbx {

// The options of whatever runs a command: the script, the policy's, and --approve.
std::vector<Option> command_options();
// Throws for wrong usage.
RunRequest request_from(const Arguments& arguments, const Caller& caller);

}  // namespace sbx
