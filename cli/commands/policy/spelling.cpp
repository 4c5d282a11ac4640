#include "cli/commands/policy/spelling.hpp"

#include <nlohmann/json.hpp>

#include "core/base/digest.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"

namespace sbx {
namespace {

using config::Type;

// A pattern that matches its own text, backslashes aside, spells out the secret that it is to hide.
std::string shown_redact_pattern(const std::string& pattern, const Redactor& redactor) {
  const std::string plain = unescape_glob(pattern);
  return redactor.text(plain).bytes() == plain ? pattern : std::string(redaction_mark);
}

}  // namespace

std::string_view layer_name(Layer layer) {
  constexpr std::string_view names[] = {"default", "profile", "user", "workspace", "named", "flag", "system"};
  return names[static_cast<std::size_t>(layer)];
}

Json value_as_json(const config::Key& key, const config::Value& value, const Redactor& redactor) {
  const auto shown = [&redactor](std::string_view text) { return redactor.text(text).bytes(); };
  switch (key.type) {
    case Type::boolean:
      return value.number != 0;
    case Type::count:
      return value.number;
    case Type::ports:
      return contains(value.text, ':') ? Json(value.text) : Json(std::stoi(value.text));
    case Type::choice:
    case Type::duration:
    case Type::size:
      return spelling_of(key, value);
    case Type::rules:
      return {
          {"match", shown(value.name)}, {"level", key.choices[value.number]}, {"reason", shown(value.text)}};
    case Type::variables:
      return redactor.value_of(value.name, value.text).bytes();
    default:
      return shown(key.name == "audit.redact" ? shown_redact_pattern(value.text, redactor) : value.text);
  }
}

std::string full_name(const config::Key& key, const config::Value& value) {
  return key.is_table() ? cat(key.name, '.', toml_key(value.name)) : replace_all(key.name, "*", value.name);
}

std::string toml_key(std::string_view name) {
  constexpr std::string_view bare = "abcdefghijklmnopqrstuvwxyz0123456789_-";
  return to_lower(name).find_first_not_of(bare) == std::string::npos ? std::string(name) : toml_string(name);
}

std::string toml_value(const Json& value) {
  if (value.is_string()) return toml_string(value.get_ref<const std::string&>());
  if (!value.is_object()) return value.dump();
  Strings fields;
  for (const auto& [name, field] : value.get_ref<const Json::object_t&>())
    fields.push_back(cat(name, " = ", toml_value(field)));
  return cat("{ ", join(fields, ", "), " }");
}

Json statements_as_json(const config::Statements& statements, const Redactor& redactor) {
  Json list = Json::array();
  for (const auto& [key, origin, values] : statements) {
    list.push_back({{"key", full_name(*key, values[0])},
                    {"value", value_as_json(*key, values[0], redactor)},
                    {"line", origin.line}});
  }
  return list;
}

std::string statements_as_text(const config::Statements& statements, const Redactor& redactor) {
  std::string text;
  for (const auto& [key, origin, values] : statements) {
    text += cat(
        "  line ", origin.line, ": ", full_name(*key, values[0]), key->is_list() ? " += " : " = ",
        toml_value(value_as_json(*key, values[0], redactor)),
        key->tightens == config::Tightens::by_adding ? "  # without trust, only where it tightens\n" : "\n");
  }
  return text;
}

}  // namespace sbx
