#include "policy/config/toml.hpp"

#include "policy/config/statements.hpp"

namespace sbx::config {
namespace {

// The parser's descriptions quote the input, which may be anybody's file.
std::string without_input(std::string_view description) {
  description = description.substr(0, description.find(", saw"));
  if (!mentions(description, ": expected ") || mentions(description, "redefine")) {
    description = description.substr(0, description.find('\''));
  }
  description = description.substr(0, description.find_last_not_of(": ") + 1);
  return replace_all(description, "Error while parsing", "in this");
}

}  // namespace

toml::table parse_toml(std::string_view text, Origin file) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& failure) {
    file.line = static_cast<int>(failure.source().begin.line);
    const bool repeated = mentions(failure.description(), "redefine");
    throw error_at(file, cat("not valid TOML (", without_input(failure.description()), ')'),
                   repeated ? "give each key and [section] once"
                            : "write key = value, with text and units in quotes and lists in [ ]");
  }
}

}  // namespace sbx::config
