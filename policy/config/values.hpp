#pragma once

#include <string>
#include <string_view>

#include "policy/config/keys.hpp"
#include "policy/config/paths.hpp"
#include "policy/config/statements.hpp"

namespace sbx::config {

// Checks the text of WRITTEN against the statement's key, and adds it in its one normal form. Throws.
void add_value(Statement& statement, const Value& written, const Context& context);

// "true or false", "a duration such as \"90s\"": what one value of KEY looks like.
std::string expected_form(const Key& key);

}  // namespace sbx::config
