#pragma once

#include <string_view>

#include "policy/config/paths.hpp"
#include "policy/config/statements.hpp"

namespace sbx::config {

// What a policy file says, in the order of its lines. Throws for anything that is wrong in it, and quotes
// no value before every key has shown that the file is a policy.
Statements parse_document(std::string_view bytes, const Origin& file, const Context& context);

}  // namespace sbx::config
