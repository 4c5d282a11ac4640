#pragma once

#include "policy/config/keys.hpp"

namespace sbx::config {

// Throws if PATTERN is shell text that no single command's words could match.
void check_command_pattern(const Key& key, const Value& pattern);

}  // namespace sbx::config
