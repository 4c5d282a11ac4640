#pragma once

#include "policy/risk/call.hpp"

// For programs whose arguments are a small language of their own.
namespace sbx::judging {

void inspect_find(Call& call);
// What find prints, a name a line.
Word names_found_by(const Call& call);
void inspect_fd(Call& call);
void inspect_sed(Call& call);
void inspect_awk(Call& call);
// For ssh, su and their like, which start a shell that reads the input if they are given no command.
void inspect_login(Call& call);

}  // namespace sbx::judging
