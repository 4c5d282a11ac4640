#include <algorithm>

#include "core/base/text.hpp"
#include "core/redact/secret_names.hpp"
#include "core/redact/spans.hpp"

namespace sbx {
namespace {

bool is_in_identifier(char c) { return ascii::is_alphanumeric(c) || c == '_'; }

// The value's own line, as far as it matters.
struct ValueInLine {
  ValueInLine(std::string_view text, Span span) : value(span.of(text)) {
    constexpr std::size_t reach = 200;
    before = text.substr(span.begin - std::min(span.begin, reach), std::min(span.begin, reach));
    before.remove_prefix(before.rfind('\n') + 1);
    after = text.substr(span.end, reach);
    after = after.substr(0, after.find_first_of("\r\n"));
    is_quoted = !before.empty() && ascii::is_quote(before.back());
  }

  // As `env` prints it, and .env holds it. A program would put spaces around the sign, or a comma after the
  // value.
  bool is_variable() const {
    std::string_view name = before.substr(0, before.size() - (is_quoted ? 1 : 0));
    if (!name.ends_with('=') || after.size() > (is_quoted ? 1U : 0U)) return false;
    name.remove_suffix(1);
    const std::size_t start = name.find_last_of(" :/") + 1;
    const std::string_view lead = name.substr(0, start);
    name.remove_prefix(start);
    return std::ranges::all_of(name, [](char c) { return is_in_identifier(c) || c == '.' || c == '-'; }) &&
           (lead.empty() || lead == "export " || std::ranges::none_of(name, ascii::is_lower) ||
            lead.ends_with("/:"));
  }

  std::string_view value, before, after;
  bool is_quoted;
};

// "sha256", "self.token" and "next_token", but not "hunter2".
bool is_identifier_in_use(std::string_view value, std::string_view text, int& searches_left) {
  if (!std::ranges::all_of(value, [](char c) { return is_in_identifier(c) || c == '.'; })) return false;
  if (value.find_first_of("._") != std::string_view::npos) return true;
  return searches_left-- > 0 && text.find(value) != text.rfind(value);
}

bool is_literal_secret(const ValueInLine& found, std::string_view text, int& searches_left) {
  const std::string_view value = found.value;
  const bool is_expression =
      value.starts_with('$') || value.starts_with('%') || value.starts_with('<') || value.starts_with('`') ||
      value.find_first_of(found.is_quoted ? "{\n" : "([{}*\\") != std::string_view::npos;
  if (is_stock_password(value) || value.starts_with("sbx_")) return false;
  if (found.is_variable()) return !value.starts_with('$') && !value.starts_with('<') && !mentions(value, "(");
  if (is_expression) return false;
  if (looks_random(value)) return true;
  // Programs call many things a token. Their passwords are mostly made up for a test, and then have no digit.
  return value.size() >= 7 && value.find_first_of(" =") == std::string_view::npos &&
         !value.starts_with("test") && std::ranges::any_of(value, ascii::is_digit) &&
         std::ranges::any_of(value, ascii::is_letter) &&
         (found.is_quoted || !is_identifier_in_use(value, text, searches_left));
}

}  // namespace

Spans literals_among(const Spans& found, std::string_view text) {
  // Each search reads the whole text.
  int searches_left = 200;
  Spans literals;
  for (const Span& span : found) {
    if (span.begin < span.end && is_literal_secret({text, span}, text, searches_left))
      literals.push_back(span);
  }
  return literals;
}

}  // namespace sbx
