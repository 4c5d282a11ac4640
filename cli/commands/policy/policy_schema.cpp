#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/commands/policy/spelling.hpp"
#include "cli/output/print.hpp"

namespace sbx {
namespace {

Json closed_object() { return {{"type", "object"}, {"additionalProperties", false}}; }
Json matching_text(std::string_view pattern) { return {{"type", "string"}, {"pattern", pattern}}; }
Json one_of_names(std::span<const std::string_view> names) {
  return {{"enum", Strings(names.begin(), names.end())}};
}
Json either(const Json& first, const Json& second) { return {{"anyOf", Json::array({first, second})}}; }

Json whole_number(std::uint64_t least, std::uint64_t most) {
  return {{"type", "integer"}, {"minimum", least}, {"maximum", most}};
}

Json rule_schema(const config::Key& key) {
  Json rule = closed_object();
  rule["properties"] = {{"match", matching_text("\\S")},
                        {"level", one_of_names(key.choices)},
                        {"reason", matching_text("\\S")}};
  rule["required"] = Strings{"match", "level"};
  return rule;
}

// Of a scalar, or of one entry. Units and hosts are checked only for their rough shape.
Json value_schema(const config::Key& key) {
  using enum config::Type;
  const Json bare_quantity{{"type", "integer"}, {"minimum", 0}};
  switch (key.type) {
    case boolean:
      return {{"type", "boolean"}};
    case choice:
      return one_of_names(key.choices);
    case count:
      return key.name == "version" ? whole_number(1, 1) : whole_number(0, UINT32_MAX);
    case duration:
      return either(matching_text("^[0-9.][0-9. A-Za-z]*$"), bare_quantity);
    case size:
      return either(matching_text("^[0-9.]+ *[A-Za-z]*$"), bare_quantity);
    case image:
    case file:
      return {{"type", "string"}};
    case secret_source:
      return matching_text("^(env:[A-Za-z_][A-Za-z0-9_]*|file:.+|command:.+)$");
    case hosts:
      return matching_text("^@?[^\\s@]+$");
    case addresses:
      return matching_text("^[^\\s@]+$");
    case ports:
      return either(whole_number(1, 65535), matching_text("^[0-9]+(:[0-9]+)?$"));
    case variable_patterns:
      return matching_text("^[^\\s=]+$");
    case rules:
      return rule_schema(key);
    case variables:
      return {{"anyOf", Json::array({{{"type", "string"}}, {{"type", "integer"}}, {{"type", "boolean"}}})}};
    default:
      return matching_text("\\S");
  }
}

Json key_schema(const config::Key& key, const Policy& defaults, const Redactor& redactor) {
  Json schema = value_schema(key);
  if (key.is_list()) schema = either({{"type", "array"}, {"items", schema}}, schema);
  if (key.is_table()) schema = {{"type", "object"}, {"additionalProperties", schema}};
  schema["description"] = key.help;
  if (key.is_scalar()) schema["default"] = value_as_json(key, key.access.fetch(defaults)[0], redactor);
  return schema;
}

// The place for the dotted NAME, with the sections on the way to it made.
Json& place_in_schema(Json& root, std::string_view name) {
  Json* section = &root;
  for (const std::string_view part : split(name, '.')) {
    if (section->is_null()) *section = closed_object();
    if (part != "*") {
      section = &(*section)["properties"][std::string(part)];
      continue;
    }
    section = &(*section)["patternProperties"]["^[A-Za-z_][A-Za-z0-9_]*$"];
    if (section->is_null()) *section = closed_object();
    (*section)["required"].push_back(name.substr(name.rfind('.') + 1));
  }
  return *section;
}

Json policy_schema() {
  Json root{{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "sbx policy"}};
  root.update(closed_object());
  const Policy defaults;
  const Redactor redactor({}, {});
  for (const config::Key& key : config::all_keys())
    place_in_schema(root, key.name) = key_schema(key, defaults, redactor);
  return root;
}

std::vector<Option> policy_schema_options() { return {{"json", "", "print it on one line"}}; }

Command::Work prepare_policy_schema(const Arguments& arguments) {
  return [indent = arguments.has("json") ? -1 : 2] {
    print(policy_schema().dump(indent) + '\n');
    return exit_code::yes;
  };
}

}  // namespace

const Command policy_schema_command{.name = "policy schema",
                                    .summary = "print the policy's JSON Schema, for editors",
                                    .options = policy_schema_options,
                                    .prepare = prepare_policy_schema};

}  // namespace sbx
