#pragma once

#include <set>

#include "core/model/denial.hpp"
#include "core/model/sandbox_spec.hpp"

// No trace shows which variables a program reads, so their names are looked for in what it was given.
namespace sbx {

// The caller's variables that the command does not get, but for a shell's own book-keeping.
Strings withheld_variables(const SandboxSpec& spec);
// Those of NAMES that its arguments or FILES mention.
std::vector<Denial> mentioned_variables(const Strings& names, const SandboxSpec& spec,
                                        const std::set<std::string>& files);

}  // namespace sbx
