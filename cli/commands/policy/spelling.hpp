#pragma once

#include <string>
#include <string_view>

#include "core/base/escape.hpp"
#include "core/base/json.hpp"
#include "core/redact/redactor.hpp"
#include "policy/config/statements.hpp"

// The policy's values on their way out, as JSON and as TOML.
namespace sbx {

std::string_view layer_name(Layer layer);

// In the type that a file would give it, without secrets.
Json value_as_json(const config::Key& key, const config::Value& value, const Redactor& redactor);
// The dotted name, with that of a secret or of a table's entry in its place.
std::string full_name(const config::Key& key, const config::Value& value);

// Both are safe for a terminal.
std::string toml_key(std::string_view name);
std::string toml_value(const Json& value);

// For statements of one value each: a list of {key, value, line}, and lines of "line 3: key = value".
Json statements_as_json(const config::Statements& statements, const Redactor& redactor);
std::string statements_as_text(const config::Statements& statements, const Redactor& redactor);

}  // namespace sbx
