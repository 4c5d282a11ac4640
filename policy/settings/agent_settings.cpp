#include "policy/settings/agent_settings.hpp"

#include <nlohmann/json.hpp>

#include "core/redact/secret_names.hpp"
#include "policy/settings/formats.hpp"

namespace sbx {
namespace {

std::string without_trailing_commas(std::string_view text) {
  constexpr std::size_t none = std::string::npos;
  std::string result(text);
  for (std::size_t at = 0, comma = none; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("//") || rest.starts_with("/*")) {
      const std::string_view end = rest[1] == '/' ? "\n" : "*/";
      at = std::min(text.find(end, at + 2), text.size()) + end.size() - 1;
    } else if (!trim(rest.substr(0, 1)).empty()) {
      if (comma != none && (rest[0] == '}' || rest[0] == ']')) result[comma] = ' ';
      comma = rest[0] == ',' ? at : none;
      if (rest[0] != '"') continue;
      for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
    }
  }
  return result;
}

// Such as "${TOKEN}", "Bearer {env:TOKEN}", or the name of a variable.
bool only_refers_to_secret(std::string_view value) {
  value = value.substr(value.starts_with("Bearer ") ? 7 : 0);
  const bool is_name = mentions(value, "_") &&
                       value.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == std::string_view::npos;
  return is_name || is_expansion(value) || value.starts_with("{env:") || value.starts_with("{file:");
}

class SecretDropper {
 public:
  explicit SecretDropper(const Redactor& redactor) : redactor_(redactor) {}

  bool keeps(std::string_view key, std::string_view value) {
    // A key may be a pattern of paths or commands, with a verdict for its value.
    const bool is_rule = contains(std::array{"allow", "ask", "deny"}, value);
    const bool is_number =
        value.size() < 8 && value.find_first_not_of("0123456789") == std::string_view::npos;
    const bool is_secret = redactor_.value_of(key, value).bytes() != value ||
                           (to_lower(key).ends_with("authorization") && !value.empty());
    if (is_rule || is_number || !is_secret || only_refers_to_secret(value)) return true;
    dropped.push_back(redactor_.text(key).bytes());
    return false;
  }

  bool clean(Json& node, const std::string& key) {
    if (node.is_string()) return keeps(key, node.get_ref<const std::string&>());
    std::string previous;
    for (auto item = node.begin(); node.is_structured() && item != node.end();) {
      // In a program's arguments, an option names the word after it.
      const std::string name = node.is_object() ? item.key() : previous.starts_with("--") ? previous : key;
      previous = item->is_string() ? item->get<std::string>() : "";
      item = clean(*item, name) ? std::next(item) : node.erase(item);
    }
    return true;
  }

  Strings dropped;

 private:
  const Redactor& redactor_;
};

}  // namespace

Json parse_agents_json(std::string_view text) {
  // A command may have written it, and copying is recursive.
  constexpr int deepest = 64;
  const auto is_shallow = [](int depth, Json::parse_event_t, Json&) { return depth < deepest; };
  Json parsed = Json::parse(without_trailing_commas(text), is_shallow, false, true);
  return parsed.is_object() ? std::move(parsed) : Json();
}

Json only_keys(const Json& object, const Strings& keys) {
  Json kept = Json::object();
  for (const std::string& key : keys) {
    if (object.contains(key)) kept[key] = object[key];
  }
  return kept;
}

std::optional<AgentSettings> clean_agent_settings(std::string_view name, std::string_view text,
                                                  const Strings& keys, const Redactor& redactor) {
  SecretDropper dropper(redactor);
  std::optional<std::string> clean;
  if (name.ends_with(".toml")) {
    clean = rewrite_settings(name, text, [&dropper](const Strings& path, std::string_view value) {
      return dropper.keeps(path.back(), value) ? std::optional<std::string>(value) : std::nullopt;
    });
  } else if (Json settings = parse_agents_json(trim(text).empty() ? "{}" : text); !settings.is_null()) {
    if (!keys.empty()) settings = only_keys(settings, keys);
    dropper.clean(settings, "");
    clean = settings.dump(2) + '\n';
  }
  if (!clean) return std::nullopt;
  return AgentSettings{std::move(*clean), std::move(dropper.dropped)};
}

}  // namespace sbx
