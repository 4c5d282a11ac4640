#include "cli/output/table.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <clocale>
#include <cwchar>
#include <utility>

#include "core/base/escape.hpp"

namespace sbx {
namespace {

constexpr std::string_view column_gap = "  ";
constexpr std::string_view cut_mark = "...";
// Columns are left out to give the last one this much.
constexpr std::size_t useful_width = 24;

std::size_t width_of_character(std::string_view character) {
  if (character.size() == 1) return 1;
  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (utf8 == nullptr) return 2;
  const locale_t before = ::uselocale(utf8);
  std::mbstate_t state{};
  wchar_t wide = 0;
  std::mbrtowc(&wide, character.data(), character.size(), &state);
  const int width = ::wcwidth(wide);
  ::uselocale(before);
  return width < 0 ? 2 : static_cast<std::size_t>(width);
}

std::string_view take_character(std::string_view& text) {
  const std::string_view character = text.substr(0, std::max<std::size_t>(utf8_length(text), 1));
  text.remove_prefix(character.size());
  return character;
}

std::string cut_to(std::string_view text, std::size_t width) {
  if (display_width(text) <= width) return std::string(text);
  const std::string_view mark = cut_mark.substr(0, width);
  std::string kept;
  for (std::size_t used = mark.size(); !text.empty();) {
    const std::string_view character = take_character(text);
    used += width_of_character(character);
    if (used > width) break;
    kept += character;
  }
  return kept.append(mark);
}

}  // namespace

std::size_t terminal_width() {
  winsize size{};
  return ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) width += width_of_character(take_character(text));
  return width;
}

Table::Table(std::vector<Column> columns, std::size_t width) : columns_(std::move(columns)), width_(width) {
  for (const Column& column : columns_) {
    widest_.push_back(column.needs_content ? 0 : column.heading.size());
    headings_due_ = headings_due_ || !column.heading.empty();
  }
}

void Table::add(std::vector<Cell> row) {
  row.resize(columns_.size());
  for (std::size_t i = 0; i < row.size(); ++i) {
    row[i].text = printable(row[i].text);
    if (row[i].text.empty()) continue;
    // A column that turns up late needs its heading.
    headings_due_ = headings_due_ || (widest_[i] == 0 && columns_[i].needs_content);
    widest_[i] = std::max({widest_[i], columns_[i].heading.size(), display_width(row[i].text)});
  }
  rows_.push_back(std::move(row));
}

// 0 for a column that is left out.
std::vector<std::size_t> Table::fitted_widths() const {
  std::vector<std::size_t> widths = widest_;
  if (width_ == 0) return widths;
  const auto start_of_last = [&widths] {
    std::size_t start = 0;
    for (std::size_t i = 0; i + 1 < widths.size(); ++i)
      start += widths[i] == 0 ? 0 : widths[i] + column_gap.size();
    return start;
  };
  for (int rank = std::ranges::max(columns_, {}, &Column::drop_rank).drop_rank; rank > 0; --rank) {
    if (start_of_last() + std::min(widths.back(), useful_width) <= width_) break;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (columns_[i].drop_rank == rank) widths[i] = 0;
    }
  }
  std::size_t left = width_;
  for (std::size_t& width : widths) {
    width = std::min(width, left);
    if (width > 0) left -= std::min(left, width + column_gap.size());
  }
  return widths;
}

std::string Table::line(const std::vector<Cell>& row, const std::vector<std::size_t>& widths) const {
  std::string text;
  std::size_t blanks = 0;  // written only once something follows them
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (widths[i] == 0) continue;
    const std::string shown = cut_to(row[i].text, widths[i]);
    const std::size_t spare = widths[i] - display_width(shown);
    if (columns_[i].right_aligned) blanks += spare;
    if (!shown.empty()) {
      const std::optional<Style> style = row[i].style;
      text.append(std::exchange(blanks, 0), ' ').append(style ? styled(*style, shown) : shown);
    }
    blanks += column_gap.size() + (columns_[i].right_aligned ? 0 : spare);
  }
  return text + '\n';
}

std::string Table::take_lines() {
  const std::vector<std::size_t> widths = fitted_widths();
  std::string text;
  if (!rows_.empty() && std::exchange(headings_due_, false)) {
    std::vector<Cell> headings;
    headings.reserve(columns_.size());
    for (const Column& column : columns_) headings.push_back({std::string(column.heading), Style::bold});
    text = line(headings, widths);
  }
  for (const std::vector<Cell>& row : rows_) text += line(row, widths);
  rows_.clear();
  return text;
}

}  // namespace sbx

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
