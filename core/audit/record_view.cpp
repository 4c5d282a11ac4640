#include "core/audit/record_view.hpp"

#include <charconv>
#include <nlohmann/json.hpp>

#include "core/audit/run_record.hpp"

namespace sbx {
namespace {

bool is_json_space(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

void skip_spaces(std::string_view& text) {
  while (!text.empty() && is_json_space(text[0])) text.remove_prefix(1);
}

bool take_mark(std::string_view& text, char mark) {
  skip_spaces(text);
  if (!text.starts_with(mark)) return false;
  text.remove_prefix(1);
  return true;
}

// Each of these gives the length of the value that starts TEXT, or 0 if it has no end.
std::size_t string_length(std::string_view text) {
  for (std::size_t quote = 0; (quote = text.find('"', quote + 1)) != std::string_view::npos;) {
    std::size_t backslashes = 0;
    while (text[quote - backslashes - 1] == '\\') ++backslashes;
    if (backslashes % 2 == 0) return quote + 1;
  }
  return 0;
}

std::size_t nested_length(std::string_view text) {
  std::size_t depth = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    const std::size_t step = c == '"' ? string_length(text.substr(at)) : 1;
    if (step == 0) break;
    at += step;
    if (c == '[' || c == '{') ++depth;
    if ((c == ']' || c == '}') && --depth == 0) return at;
  }
  return 0;
}

std::size_t value_length(std::string_view text) {
  if (text.starts_with('"')) return string_length(text);
  if (text.starts_with('[') || text.starts_with('{')) return nested_length(text);
  const auto ends = [](char c) { return c == ',' || c == '}' || c == ']' || is_json_space(c); };
  return std::ranges::find_if(text, ends) - text.begin();
}

std::string_view take_value(std::string_view& text) {
  skip_spaces(text);
  const std::string_view value = text.substr(0, value_length(text));
  text.remove_prefix(value.size());
  return value;
}

// Nothing unless VALUE is a string without escapes.
std::optional<std::string_view> plain_text(std::string_view value) {
  if (!value.starts_with('"') || value.find('\\') != std::string_view::npos) return std::nullopt;
  return value.substr(1, value.size() - 2);
}

}  // namespace

bool RecordView::read(std::string_view record) {
  record_ = record;
  fields_.clear();
  has_encoded_ = false;
  if (read_fields(record)) return true;
  fields_.clear();
  return false;
}

bool RecordView::read_fields(std::string_view rest) {
  if (!take_mark(rest, '{')) return false;
  while (!take_mark(rest, '}')) {
    if (!fields_.empty() && !take_mark(rest, ',')) return false;
    const std::string_view key = take_value(rest);
    if (!key.starts_with('"') || !take_mark(rest, ':')) return false;
    fields_.push_back({key.substr(1, key.size() - 2), take_value(rest)});
    if (fields_.back().value.empty()) return false;
    has_encoded_ = has_encoded_ || key.ends_with("_base64\"");
  }
  skip_spaces(rest);
  return rest.empty();
}

// Of two fields with one key, JSON readers take the last.
std::string_view RecordView::raw(std::string_view key) const {
  for (std::size_t i = fields_.size(); i-- > 0;) {
    const std::string_view candidate = fields_[i].key;
    if (candidate.size() == key.size() && candidate[0] == key[0] && candidate == key) return fields_[i].value;
  }
  return {};
}

std::optional<std::int64_t> RecordView::number(std::string_view key) const {
  const std::string_view value = raw(key);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(value.begin(), value.end(), number);
  return error == std::errc() && end == value.end() ? std::optional(number) : std::nullopt;
}

std::string RecordView::text(std::string_view key) const {
  if (!is_encoded(key)) {
    const std::string_view value = raw(key);
    if (!value.starts_with('"')) return {};
    if (const auto plain = plain_text(value)) return std::string(*plain);
  }
  return text_field(parse_record(record_), key);
}

std::string RecordView::first_of(std::string_view key) const {
  if (std::string_view items = raw(key); !is_encoded(key)) {
    if (!take_mark(items, '[')) return {};
    if (const auto plain = plain_text(take_value(items))) return std::string(*plain);
  }
  const Strings list = list_field(parse_record(record_), key);
  return list.empty() ? std::string() : list[0];
}

Strings RecordView::table(std::string_view key) const {
  RecordView nested;
  if (is_encoded(key) || mentions(raw(key), "\\")) return table_field(parse_record(record_), key);
  nested.read(raw(key));
  Strings entries;
  for (const auto& [name, value] : nested.fields_)
    entries.push_back(cat(name, '=', plain_text(value).value_or("")));
  return entries;
}

}  // namespace sbx
