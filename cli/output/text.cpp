#include "cli/output/text.hpp"

#include "cli/output/table.hpp"
#include "core/base/text.hpp"

namespace sbx {

std::string padded(std::string_view text, std::size_t width) {
  return cat(text, std::string(width - std::min(display_width(text), width - 1), ' '));
}

std::string labelled_line(std::string_view label, std::string_view value) {
  constexpr std::size_t label_width = 11;
  return cat(styled(Style::bold, label), padded(label, label_width).substr(label.size()), value, '\n');
}

std::string shortened(std::string_view text) {
  constexpr std::size_t longest = 200;
  if (text.size() <= longest) return std::string(text);
  std::size_t end = longest;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0) == 0x80) --end;
  return cat(text.substr(0, end), "...");
}

std::string with_noun(std::int64_t count, std::string_view noun) {
  return cat(count, ' ', noun, count == 1 ? "" : "s");
}

}  // namespace sbx
