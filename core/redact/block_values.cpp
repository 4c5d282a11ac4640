#include "core/base/text.hpp"
#include "core/redact/secret_names.hpp"
#include "core/redact/spans.hpp"

namespace sbx {

bool starts_block_scalar(std::string_view value) {
  if (!value.starts_with('|') && !value.starts_with('>')) return false;
  const std::size_t end = ascii::skip(value, 1, [](char c) { return ascii::is_one_of(c, "+-123456789 \t"); });
  return end == value.size() || ascii::is_one_of(value[end], "\r\n#");
}

Span SecretBlocks::take(std::string_view line) {
  const std::size_t indent = line.find_first_not_of(" \t\r");
  if (indent == std::string_view::npos) return {};
  if (is_open() && indent > key_indent_) return {indent, line.find_last_not_of(" \t\r") + 1};
  key_indent_ = std::string_view::npos;
  const std::size_t key = line.find_first_not_of(" \t-"), colon = line.find(": ");
  if (colon != std::string_view::npos &&
      starts_block_scalar(line.substr(ascii::skip(line, colon + 1, ascii::is_blank))) &&
      secrecy_of(line.substr(key, colon - key)) == Secrecy::certain)
    key_indent_ = key;
  return {};
}

void find_block_values(std::string_view text, Spans& found) {
  if (!mentions(text, "\n") || text.find_first_of("|>") == std::string_view::npos) return;
  for (const std::string_view word : split(text, word_break)) {
    SecretBlocks blocks;
    for (const std::string_view line : split(word, '\n')) {
      const auto start = static_cast<std::size_t>(line.data() - text.data());
      if (const Span part = blocks.take(line); part.end > 0)
        found.push_back({start + part.begin, start + part.end});
    }
  }
}

}  // namespace sbx
