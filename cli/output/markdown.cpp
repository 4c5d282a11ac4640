#include "cli/output/markdown.hpp"

#include "core/base/escape.hpp"

namespace sbx::markdown {

std::string code_cell(std::string_view text) {
  if (text.empty()) return {};
  std::size_t backticks = 0, most_backticks = 0;
  for (const char c : text) {
    backticks = c == '`' ? backticks + 1 : 0;
    most_backticks = std::max(most_backticks, backticks);
  }
  const std::string fence(most_backticks + 1, '`');
  const char* gap = most_backticks > 0 ? " " : "";
  return cat(fence, gap, replace_all(printable(text), "|", "\\|"), gap, fence);
}

std::string row(const Strings& cells) { return cat("| ", join(cells, " | "), " |\n"); }

std::string heading_rows(const Strings& headings) {
  return row(headings) + row(Strings(headings.size(), "---"));
}

}  // namespace sbx::markdown
