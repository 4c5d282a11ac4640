#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/commands/policy/common.hpp"
#include "cli/commands/policy/spelling.hpp"
#include "cli/options.hpp"
#include "cli/output/print.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/sys/caller.hpp"

namespace sbx {
namespace {

// One key in force. Each secret has its own.
struct ShownKey {
  const config::Key* key;
  std::string name;
  config::Values values;
};

void add_secrets(std::vector<ShownKey>& keys, const Policy& policy) {
  std::map<std::string, std::vector<ShownKey>> secrets;
  for (const config::Key& key : config::all_keys()) {
    for (const config::Value& value : key.is_secret() ? key.access.fetch(policy) : config::Values()) {
      std::vector<ShownKey>& parts = secrets[value.name];
      if (parts.empty() || parts.back().key != &key) parts.push_back({&key, full_name(key, value)});
      parts.back().values.push_back(value);
    }
  }
  for (const auto& [name, parts] : secrets) keys.insert(keys.end(), parts.begin(), parts.end());
}

std::vector<ShownKey> keys_in_force(const Policy& policy) {
  std::vector<ShownKey> keys;
  for (const config::Key& key : config::all_keys()) {
    if (!key.is_secret()) keys.push_back({&key, std::string(key.name), key.access.fetch(policy)});
  }
  add_secrets(keys, policy);
  return keys;
}

// Any variable may hold a secret, whatever it looks like.
Json shown_value(const config::Key& key, const config::Value& value, const Redactor& redactor) {
  return key.type == config::Type::variables ? Json(redaction_mark) : value_as_json(key, value, redactor);
}

std::string line_with_origin(const std::string& text, const Origin& origin) {
  constexpr std::size_t column = 34;
  return cat(padded(text + ' ', column), styled(Style::dim, cat("# ", printable(origin.describe()))), '\n');
}

std::string key_as_toml(const ShownKey& shown, std::string_view name, const Redactor& redactor) {
  const config::Key& key = *shown.key;
  if (shown.values.empty()) return line_with_origin(cat(name, key.is_table() ? " = {}" : " = []"), {});
  std::string text;
  for (const config::Value& value : shown.values) {
    const std::string spelled = toml_value(shown_value(key, value, redactor));
    const std::string entry = key.is_table() ? cat('.', toml_key(value.name)) : "";
    text += line_with_origin(key.is_list() ? cat("  ", spelled, ',') : cat(name, entry, " = ", spelled),
                             value.origin);
  }
  // Only the system's file may set it, and this text is to be a valid policy anywhere.
  if (key.name == "audit.dir") return cat("# ", text);
  return key.is_list() ? cat(name, " = [\n", text, "]\n") : text;
}

std::string policy_as_toml(const Policy& policy, const Place& place, const Redactor& redactor) {
  std::string text =
      cat("# workspace: ", place.workspace.empty() ? "none" : printable(place.workspace), '\n');
  for (const PolicyFile& file : policy.files) {
    text += cat("# ", layer_name(file.layer), " file: ", printable(file.path),
                file.trusted ? "" : " (not trusted, so it can only tighten)", '\n');
  }
  text += '\n';
  std::string section;
  for (const ShownKey& shown : keys_in_force(policy)) {
    const std::size_t start = shown.name.rfind('.') + 1;
    if (start > 0 && section != shown.name.substr(0, start - 1)) {
      section = shown.name.substr(0, start - 1);
      text += cat('\n', styled(Style::bold, cat('[', section, ']')), '\n');
    }
    text += key_as_toml(shown, shown.name.substr(start), redactor);
  }
  return text;
}

Json key_as_json(const ShownKey& shown, const Redactor& redactor) {
  const config::Key& key = *shown.key;
  Json entries = Json::array();
  for (const config::Value& value : shown.values) {
    Json& entry = entries.emplace_back();
    if (key.is_table()) set_text(entry, "name", value.name);
    entry["value"] = shown_value(key, value, redactor);
    entry["layer"] = layer_name(value.origin.layer);
    set_text(entry, "origin", value.origin.describe());
  }
  return key.is_list() || key.is_table() ? entries : entries[0];
}

std::string policy_as_json(const Policy& policy, const Place& place, const Redactor& redactor) {
  Json object{{"workspace", nullptr}, {"policy_sha256", policy.sha256}, {"files", Json::array()}};
  if (!place.workspace.empty()) set_text(object, "workspace", place.workspace);
  for (const PolicyFile& file : policy.files) {
    Json& entry = object["files"].emplace_back();
    set_text(entry, "path", file.path);
    entry["layer"] = layer_name(file.layer);
    entry["sha256"] = file.sha256;
    entry["trusted"] = file.trusted;
  }
  set_texts(object, "notices", policy.notices);
  Json& settings = object["settings"];
  for (const ShownKey& shown : keys_in_force(policy)) settings[shown.name] = key_as_json(shown, redactor);
  return to_json_line(object) + '\n';
}

Command::Work prepare_policy_show(const Arguments& arguments) {
  return [arguments] {
    const Caller caller = current_caller();
    const PolicyPlanner planner(caller, plan_request_from(arguments));
    const Place place = planner.find_place();
    const Policy policy = planner.load_policy(place);
    const Redactor redactor(caller.environment, policy.audit.redact);
    for (const std::string& notice : policy.notices) note(notice);
    print(arguments.has("json") ? policy_as_json(policy, place, redactor)
                                : policy_as_toml(policy, place, redactor));
    return exit_code::yes;
  };
}

}  // namespace

const Command policy_show_command{.name = "policy show",
                                  .summary = "print every value in force, and where it is from",
                                  .options = policy_report_options,
                                  .prepare = prepare_policy_show};

}  // namespace sbx
