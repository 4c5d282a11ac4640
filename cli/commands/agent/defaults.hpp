#pragma once

#include "policy/config/load.hpp"
#include "policy/tools/agents.hpp"

namespace sbx {

// What that agent needs beyond the agent profile.
std::vector<FlagSetting> defaults_for(const tools::Agent& agent, const Caller& caller);

}  // namespace sbx
