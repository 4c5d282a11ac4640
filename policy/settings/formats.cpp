#include "policy/settings/formats.hpp"

#include <charconv>

#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "policy/config/toml.hpp"

namespace sbx {
namespace {

// The ways in which tools spell "key = value".
struct LineFormat {
  std::string_view separators;
  bool continues_when_indented = false;
  bool has_trailing_comments = false;
};

constexpr LineFormat npm_format{"=", false, true}, pip_format{"=:", true}, yarn_format{" \t"};

std::size_t indent_of(std::string_view line) { return line.find_first_not_of(" \t\r"); }
bool is_comment(std::string_view line) { return trim(line).starts_with('#') || trim(line).starts_with(';'); }
bool is_in_quotes(std::string_view text) {
  return text.size() > 1 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
}
std::string_view unquoted(std::string_view text) {
  return is_in_quotes(text) ? text.substr(1, text.size() - 2) : text;
}

// Each entry as one text, with the lines that it goes on in.
std::optional<Strings> entries_of(std::string_view text, const LineFormat& format) {
  Strings entries;
  std::size_t entrys_indent = std::string_view::npos;
  bool goes_on = false;
  for (const std::string_view line : split(text, '\n')) {
    if (!goes_on && (trim(line).empty() || is_comment(line))) continue;
    if (goes_on || (format.continues_when_indented && indent_of(line) > entrys_indent)) {
      entries.back() += cat("\n    ", trim(line));
    } else {
      entries.emplace_back(trim(line));
      entrys_indent = entries.back().starts_with('[') ? std::string_view::npos : indent_of(line);
    }
    // Not every tool reads on there, but whoever wrote it meant the next line as part of the value.
    const std::string& entry = entries.back();
    goes_on = entry.ends_with('\\') || (mentions(entry, "=\"") && entry.find('"') == entry.rfind('"')) ||
              (mentions(entry, "-----BEGIN") && !mentions(entry, "-----END"));
  }
  return goes_on ? std::nullopt : std::optional(entries);
}

std::optional<std::string> rewrite_lines(std::string_view text, const LineFormat& format,
                                         const EditSetting& edit) {
  const std::optional<Strings> entries = entries_of(text, format);
  if (!entries) return std::nullopt;
  std::string written;
  std::string_view section, written_section;
  for (const std::string_view entry : *entries) {
    if (entry.starts_with('[') && mentions(entry, "]")) {
      section = entry.substr(0, entry.rfind(']') + 1);
      continue;
    }
    const std::size_t key_end = std::min(entry.find_first_of(format.separators), entry.size());
    const std::string_view key = trim(entry.substr(0, key_end));
    // npm takes a key alone for a switch, but this is none.
    if (key.empty() || (key_end == entry.size() &&
                        key.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") != std::string_view::npos))
      return std::nullopt;
    std::string_view value = trim(entry.substr(std::min(key_end + 1, entry.size())));
    if (format.has_trailing_comments && !is_in_quotes(value))
      value = trim(value.substr(0, std::min(value.find(" ;"), value.find(" #"))));
    const std::optional<std::string> kept =
        edit({std::string(section), std::string(unquoted(key))}, unquoted(value));
    if (!kept) continue;
    if (section != written_section) written += cat(written_section = section, '\n');
    const std::string_view quote = value.substr(0, is_in_quotes(value) ? 1 : 0);
    const std::size_t value_begin =
        value.empty() ? std::min(key_end + 1, entry.size()) : value.data() - entry.data();
    written += cat(entry.substr(0, value_begin), quote, *kept, quote, '\n');
  }
  return written;
}

Strings with_key(Strings keys, std::string_view key) {
  keys.emplace_back(key);
  return keys;
}

Strings rewrite_table(const toml::table& table, const Strings& keys, const std::string& prefix,
                      const EditSetting& edit);

std::optional<std::string> rewrite_array(const toml::array& array, const Strings& keys,
                                         const EditSetting& edit);

std::optional<std::string> rewrite_value(const toml::node& node, const Strings& keys,
                                         const EditSetting& edit) {
  if (const toml::array* array = node.as_array()) return rewrite_array(*array, keys, edit);
  if (const toml::table* table = node.as_table()) {
    const Strings entries = rewrite_table(*table, keys, "", edit);
    const bool is_kept = table->empty() ? edit(keys, "").has_value() : !entries.empty();
    return is_kept ? std::optional(cat('{', join(entries, ", "), '}')) : std::nullopt;
  }
  if (const auto* string = node.as_string()) {
    const std::optional<std::string> kept = edit(keys, string->get());
    return kept ? std::optional(toml_string(*kept)) : std::nullopt;
  }
  std::string text;
  if (const auto* flag = node.as_boolean()) text = flag->get() ? "true" : "false";
  if (const auto* number = node.as_integer()) text = cat(number->get());
  if (const auto* number = node.as_floating_point()) text = std::to_string(number->get());
  if (const auto* date = node.as_date())
    text = cat(date->get().year, '-', cat(100 + date->get().month).substr(1), '-',
               cat(100 + date->get().day).substr(1));
  if (text.empty()) throw Error("no tool's settings have such a value");
  return edit(keys, text) == text ? std::optional(text) : std::nullopt;
}

std::optional<std::string> rewrite_array(const toml::array& array, const Strings& keys,
                                         const EditSetting& edit) {
  Strings items;
  std::string_view previous;
  for (const toml::node& item : array) {
    // In a program's arguments, an option names the word after it.
    if (auto kept = rewrite_value(item, previous.starts_with("--") ? with_key(keys, previous) : keys, edit))
      items.push_back(std::move(*kept));
    previous = item.value_or(std::string_view());
  }
  const bool is_kept = array.empty() ? edit(keys, "").has_value() : !items.empty();
  return is_kept ? std::optional(cat('[', join(items, ", "), ']')) : std::nullopt;
}

// An assignment for each value, with a dotted key. The toml++ formatter would make every run load iostreams.
Strings rewrite_table(const toml::table& table, const Strings& keys, const std::string& prefix,
                      const EditSetting& edit) {
  Strings lines;
  for (const auto& [name, node] : table) {
    const std::string key = prefix + toml_string(name.str());
    if (node.is_table() && !node.as_table()->empty()) {
      std::ranges::move(rewrite_table(*node.as_table(), with_key(keys, name.str()), key + '.', edit),
                        std::back_inserter(lines));
    } else if (const auto value = rewrite_value(node, with_key(keys, name.str()), edit)) {
      lines.push_back(cat(key, " = ", *value));
    }
  }
  return lines;
}

std::optional<std::string> rewrite_toml(std::string_view text, const EditSetting& edit) try {
  return join(rewrite_table(config::parse_toml(text, {}), {}, "", edit), "\n") + '\n';
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

std::optional<std::string> rewrite_settings(std::string_view name, std::string_view text,
                                            const EditSetting& edit) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (trim(text).empty()) return "";
  if (name.ends_with(".xml")) return rewrite_xml(text, edit);
  if (name.ends_with(".yml") || name.ends_with(".yaml") || name.ends_with("condarc") ||
      name.ends_with("gemrc"))
    return rewrite_yaml(text, edit);
  if (contains(text, '\0')) return std::nullopt;
  if (name.ends_with(".toml") || parent_path(name) == ".cargo") return rewrite_toml(text, edit);
  return rewrite_lines(text,
                       name.ends_with("pip.conf") ? pip_format
                       : name.ends_with("yarnrc") ? yarn_format
                                                  : npm_format,
                       edit);
}

}  // namespace sbx
