#pragma once

#include "policy/risk/call.hpp"

// For programs whose arguments are a small language of their own.
namespace sbx::judging {

void inspect_find(Call& call);
void inspect_fd(Call& call);
void inspect_sed(Call& call);
void inspect_awk(Call& call);

}  // namespace sbx::judging
