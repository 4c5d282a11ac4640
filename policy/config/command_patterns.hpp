// The patterns of [commands] and [[risk.rule]] as a policy is loaded. The judge matches them.
#pragma once

#include "core/sys/caller.hpp"
#include "policy/config/keys.hpp"

namespace sbx::config {

// PATTERN in its one normal form, without an agent's Bash(...). Throws if it is shell text that no words
// could match.
std::string read_command_pattern(const Key& key, const Value& pattern);

// Whether the allow pattern OUTER allows all that INNER does.
bool command_pattern_covers(std::string_view outer, std::string_view inner);

// A line for each pattern that loads, but can never match.
Strings idle_pattern_warnings(const Policy& policy, const Caller& caller);

}  // namespace sbx::config
