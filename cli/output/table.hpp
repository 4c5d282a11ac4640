#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/output/print.hpp"
#include "core/base/text.hpp"

namespace sbx {

// Of stdout, or 0 if that is not a terminal.
std::size_t terminal_width();
// The columns that printable TEXT takes up.
std::size_t display_width(std::string_view text);

struct Column {
  std::string_view heading;
  bool right_aligned = false;
  // Where the terminal is too narrow, columns with a rank are left out, the highest first.
  int drop_rank = 0;
  bool needs_content = false;  // it is left out for as long as all its cells are empty
};

struct Cell {
  std::string text;  // any bytes
  std::optional<Style> style;
};

// Aligned columns that fit a width: the last one is cut short, and others are left out if it gets too narrow.
class Table {
 public:
  // A WIDTH of 0 is no limit. Without headings, there is no line for them.
  explicit Table(std::vector<Column> columns, std::size_t width = terminal_width());

  // One cell for each column.
  void add(std::vector<Cell> row);
  std::size_t waiting_rows() const { return rows_.size(); }
  // The lines for the rows added since the last call, the first time with the headings. Empty without rows.
  std::string take_lines();

 private:
  std::vector<std::size_t> fitted_widths() const;
  std::string line(const std::vector<Cell>& row, const std::vector<std::size_t>& widths) const;

  std::vector<Column> columns_;
  std::size_t width_;
  std::vector<std::size_t> widest_;
  std::vector<std::vector<Cell>> rows_;
  bool headings_due_ = false;
};

}  // namespace sbx

// Tables in GitHub's Markdown.
namespace sbx::markdown {

// Any bytes as a cell that shows them, and in which nothing is markup or a link.
std::string code_cell(std::string_view text);
std::string row(const Strings& cells);
std::string heading_rows(const Strings& headings);

}  // namespace sbx::markdown
