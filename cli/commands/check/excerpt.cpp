#include "cli/commands/check/excerpt.hpp"

#include "cli/output/table.hpp"
#include "core/base/escape.hpp"

namespace sbx {
namespace {

constexpr std::size_t most_rows_shown = 24;
// Keeps one long part, such as a here-document, from crowding out the others.
constexpr std::size_t most_rows_in_a_run = 6;

struct ExcerptRow {
  std::size_t line = 0;
  std::string text;
  std::string carets;  // a column for each of the text's

  bool is_marked() const { return mentions(carets, "^"); }
};

std::vector<ExcerptRow> rows_of(std::string_view source, const std::vector<TextRange>& parts,
                                std::size_t width) {
  std::vector<ExcerptRow> rows{{.line = 1}};
  for (std::size_t at = 0; at < source.size();) {
    const std::size_t start = at;
    at += std::max<std::size_t>(utf8_length(source.substr(at)), 1);
    if (source[start] == '\n') {
      if (at < source.size()) rows.push_back({rows.back().line + 1});
      continue;
    }
    const std::string shown = printable(source.substr(start, at - start));
    const std::size_t columns = display_width(shown);
    if (rows.back().carets.size() + columns > width) rows.push_back({rows.back().line});
    const auto holds_it = [start](TextRange part) { return start >= part.begin && start < part.end; };
    rows.back().text += shown;
    rows.back().carets.append(columns, std::ranges::any_of(parts, holds_it) ? '^' : ' ');
  }
  return rows;
}

std::vector<std::size_t> rows_worth_showing(const std::vector<ExcerptRow>& rows) {
  const bool only_marked = rows.size() > most_rows_shown && std::ranges::any_of(rows, &ExcerptRow::is_marked);
  std::vector<std::size_t> chosen;
  std::size_t run = 0;
  for (std::size_t i = 0; i < rows.size() && chosen.size() < most_rows_shown; ++i) {
    run = rows[i].is_marked() ? run + 1 : 0;
    if (!only_marked || (run > 0 && run <= most_rows_in_a_run)) chosen.push_back(i);
  }
  return chosen;
}

}  // namespace

std::string marked_excerpt(std::string_view source, const std::vector<TextRange>& parts, std::size_t width) {
  const std::size_t lines =
      split(source.substr(0, source.size() - (source.ends_with('\n') ? 1 : 0)), '\n').size();
  const std::size_t digits = lines > 1 ? std::to_string(lines).size() : 0;
  // The bar keeps the command's text from posing as ours.
  const auto margin = [digits](const std::string& number) {
    return styled(Style::dim,
                  cat(std::string(digits + (digits > 0 ? 3 : 2) - 1 - number.size(), ' '), number, " | "));
  };
  const std::vector<ExcerptRow> rows = rows_of(source, parts, std::max<std::size_t>(width, 40) - digits - 5);
  std::string text;
  std::size_t next = 0;
  for (const std::size_t i : rows_worth_showing(rows)) {
    const ExcerptRow& row = rows[i];
    if (i != next) text += "  ...\n";
    const bool is_numbered = digits > 0 && (i != next || i == 0 || rows[i - 1].line != row.line);
    text += cat(margin(is_numbered ? std::to_string(row.line) : ""), row.text, '\n');
    if (row.is_marked())
      text += cat(margin(""), styled(Style::red, row.carets.substr(0, row.carets.rfind('^') + 1)), '\n');
    next = i + 1;
  }
  return next == rows.size() ? text : text + "  ...\n";
}

}  // namespace sbx
