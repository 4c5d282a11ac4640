#include "policy/sandbox/clean_settings.hpp"

#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/text.hpp"
#include "core/redact/secret_names.hpp"
#include "policy/config/toml.hpp"

namespace sbx {
namespace {

// Over HTTP a lone user name is often a token; over ssh it is just "git".
std::string without_url_passwords(std::string_view text) {
  std::string clean;
  for (std::size_t at = 0; (at = text.find("://")) != std::string_view::npos;) {
    const bool is_ssh = text.substr(0, at).ends_with("ssh");
    clean += text.substr(0, at + 3);
    text.remove_prefix(at + 3);
    const std::size_t user_end = text.substr(0, text.find_first_of("/ \t\n<\"'")).rfind('@');
    if (user_end == std::string_view::npos) continue;
    if (is_ssh) clean += cat(text.substr(0, std::min(user_end, text.find(':'))), '@');
    text.remove_prefix(user_end + 1);
  }
  return clean.append(text);
}

bool is_credential(const git::ConfigEntry& entry) {
  if (entry.section == "alias") return false;
  return entry.section == "credential" || names_a_secret(entry.name) || entry.is("core", "askpass") ||
         entry.is("http", "sslkey") || entry.is("http", "sslcert") || entry.name == "gpgsign";
}

// By its name, or by the shape of a token.
bool holds_secret(std::string_view text) { return Redactor({}, {}).text(text).bytes() != text; }

bool is_secret_line(std::string_view line) {
  const std::size_t equals = line.rfind('=', line.find_first_of("\"'"));
  const std::string_view key = line.ends_with('}') ? line : trim(line.substr(0, equals));
  // The value may hold more equals signs; pip and YAML take a colon for one, and Yarn a space.
  return (equals != std::string_view::npos && names_a_secret(key)) ||
         names_a_secret(trim(line.substr(0, line.find_first_of("=:")))) ||
         (line.starts_with('"') && names_a_secret(line.substr(0, line.find(' ')))) ||
         mentions(line, "npmAuth") || holds_secret(line);
}

std::size_t indent_of(std::string_view line) { return line.find_first_not_of(" \t-"); }

// For "key = value" and block YAML alike: what is indented below a line belongs to it.
std::string clean_lines(std::string_view text, bool is_yaml) {
  Strings kept;
  std::size_t dropped_indent = std::string_view::npos;
  for (const std::string_view whole : split(text, '\n')) {
    const std::string line = without_url_passwords(whole);
    const std::string_view content = trim(line);
    if (content.empty() || content.starts_with('#') || content.starts_with(';') ||
        indent_of(line) > dropped_indent)
      continue;
    dropped_indent =
        !content.starts_with('[') && is_secret_line(content) ? indent_of(line) : std::string_view::npos;
    if (dropped_indent == std::string_view::npos) kept.push_back(line);
  }
  std::string clean;
  for (auto line = kept.rbegin(); line != kept.rend(); ++line) {
    // A map that has lost all its entries would read as null.
    if (!is_yaml || !trim(*line).ends_with(':') || (!clean.empty() && indent_of(clean) > indent_of(*line)))
      clean.insert(0, *line + '\n');
  }
  return clean;
}

Strings clean_toml(const toml::table& table, const std::string& prefix);

// Nothing for a secret, or for a kind of value that no tool's settings have.
std::optional<std::string> clean_toml_value(const toml::node& node) {
  if (const toml::table* table = node.as_table()) return cat('{', join(clean_toml(*table, ""), ", "), '}');
  if (const toml::array* array = node.as_array()) {
    Strings items;
    for (const toml::node& item : *array) {
      const std::optional<std::string> clean = clean_toml_value(item);
      if (!clean) return std::nullopt;
      items.push_back(*clean);
    }
    return cat('[', join(items, ", "), ']');
  }
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  if (const auto* number = node.as_integer()) return cat(number->get());
  const std::string text = without_url_passwords(node.value_or(std::string_view()));
  return node.is_string() && !holds_secret(text) ? std::optional(toml_string(text)) : std::nullopt;
}

// An assignment for each value, with a dotted key. The toml++ formatter would make every run load iostreams.
Strings clean_toml(const toml::table& table, const std::string& prefix) {
  Strings lines;
  for (const auto& [name, node] : table) {
    const std::string key = prefix + toml_string(name.str());
    if (node.is_table() && !mentions(to_lower(name.str()), "header")) {
      std::ranges::move(clean_toml(*node.as_table(), key + '.'), std::back_inserter(lines));
    } else if (!names_a_secret(name.str()) && secrecy_of(name.str()) != Secrecy::certain) {
      if (const auto value = clean_toml_value(node)) lines.push_back(cat(key, " = ", *value));
    }
  }
  return lines;
}

// Maven's mirrors and repositories, without all that may hold a login, or name a place that is not there.
std::optional<std::string> clean_xml(std::string_view text) {
  constexpr std::pair<std::string_view, std::string_view> cuts[] = {
      {"<!--", "-->"},
      {"<servers>", "</servers>"},
      {"<proxies>", "</proxies>"},
      {"<properties>", "</properties>"},
      {"<localRepository>", "</localRepository>"}};
  std::string clean = without_url_passwords(text);
  for (const auto& [opening, closing] : cuts) {
    for (std::size_t start = 0; (start = clean.find(opening, start)) != std::string::npos;) {
      const std::size_t end = clean.find(closing, start);
      if (end == std::string::npos) return std::nullopt;
      clean.erase(start, end + closing.size() - start);
    }
  }
  // Any other spelling of those, with attributes or a prefix.
  const bool has_rest = mentions(clean, "server>") || mentions(clean, "proxy>") ||
                        mentions(clean, "properties>") || mentions(to_lower(clean), "passw");
  return has_rest || !trim(clean).starts_with('<') || holds_secret(clean) ? std::nullopt
                                                                          : std::optional(clean);
}

}  // namespace

bool names_a_secret(std::string_view key) {
  constexpr std::string_view marks[] = {"token",   "passw",    "secret",     "_auth",       "apikey",
                                        "api-key", "api_key",  "oauth",      "cookie",      "credential",
                                        "header",  "smtppass", "privatekey", "private-key", "private_key"};
  const std::string lower = to_lower(key);
  return lower == "pass" || lower == "key" || lower == "otp" ||
         std::ranges::any_of(marks, [&lower](std::string_view mark) { return mentions(lower, mark); });
}

git::Config without_credentials(const git::Config& config) {
  git::Config clean;
  for (git::ConfigEntry entry : config) {
    if (is_credential(entry)) continue;
    if (entry.subsection) entry.subsection = without_url_passwords(*entry.subsection);
    if (entry.value) entry.value = without_url_passwords(*entry.value);
    // A proxy may be written without a scheme.
    if (entry.name == "proxy" && entry.value) entry.value->erase(0, entry.value->rfind('@') + 1);
    clean.push_back(std::move(entry));
  }
  return clean;
}

std::optional<std::string> without_credentials(std::string_view name, std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (contains(text, '\0')) return std::nullopt;
  if (name.ends_with("vimrc")) return script_without_credentials(text, Redactor({}, {}));
  if (name.ends_with(".xml")) return clean_xml(text);
  if (!name.ends_with(".toml") && name != ".cargo/config")
    return clean_lines(text, name.ends_with(".yml") || name.ends_with(".yaml"));
  try {
    return join(clean_toml(config::parse_toml(text, {}), ""), "\n") + '\n';
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool has_token_in_path(std::string_view text) {
  for (std::size_t at = 0; (at = text.find("://", at)) != std::string_view::npos; at += 3) {
    const std::string_view url = text.substr(at + 3, text.find_first_of(" \t\n\"'<,", at) - at - 3);
    const std::vector<std::string_view> parts = split(url, '/');
    if (!parts.empty() && std::any_of(parts.begin() + 1, parts.end(), [](std::string_view part) {
          return is_secret(Secrecy::possible, part);
        }))
      return true;
  }
  return false;
}

std::string script_without_credentials(std::string_view text, const Redactor& redactor) {
  // Whole, since a key spans lines.
  const std::string redacted = replace_all(redactor.text(text).bytes(), redaction_mark, "");
  std::string clean;
  for (const std::string_view line : split(redacted, '\n')) {
    const std::vector<std::string_view> words = split(trim(line), ' ');
    // Fish assigns with `set NAME VALUE`.
    const bool sets_secret =
        !words.empty() && words[0] == "set" && std::ranges::any_of(words, [](std::string_view word) {
          return secrecy_of(word) == Secrecy::certain;
        });
    clean += cat(sets_secret || trim(line).starts_with('#') ? "" : line, '\n');
  }
  return clean;
}

}  // namespace sbx
