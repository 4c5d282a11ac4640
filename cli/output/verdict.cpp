#include "cli/output/verdict.hpp"

#include <nlohmann/json.hpp>
#include <span>

#include "cli/output/print.hpp"
#include "cli/output/table.hpp"
#include "core/base/escape.hpp"
#include "core/base/json.hpp"

namespace sbx {
namespace {

Json verdict_fields(const Verdict& verdict) {
  Json object;
  object["risk"] = name_of(verdict.risk);
  object["decision"] = name_of(verdict.decision);
  object["parsed"] = verdict.parsed;
  set_texts(object, "programs", verdict.programs);
  Json& findings = object["findings"] = Json::array();
  for (const Finding& finding : verdict.findings) {
    Json& entry = findings.emplace_back();
    entry["rule"] = finding.rule;
    entry["level"] = name_of(finding.level);
    set_text(entry, "reason", finding.reason);
    set_text(entry, "text", finding.text);
  }
  return object;
}

}  // namespace

std::string verdict_as_json(const Verdict& verdict) {
  Json object = verdict_fields(verdict);
  Json& ruling = object["ruling"];
  ruling["rule"] = verdict.ruling.rule;
  set_text(ruling, "reason", verdict.ruling.reason);
  ruling["key"] = verdict.ruling.key;
  set_text(ruling, "origin", verdict.ruling.origin.describe());
  return to_json_line(object) + '\n';
}

std::string failure_as_json(std::string_view message) {
  Json object = verdict_fields({.risk = Risk::high, .decision = Decision::deny, .parsed = false});
  set_text(object, "error", message);
  return to_json_line(object) + '\n';
}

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

namespace {

constexpr std::size_t most_findings_shown = 20;

bool is_empty(TextRange range) { return range.begin >= range.end; }

// Where the judge gives no place, the first mention serves. The judge may have spelled the text differently.
TextRange place_of(const Finding& finding, std::string_view source) {
  if (!is_empty(finding.range)) return finding.range;
  const std::size_t at = source.find(finding.text);
  return at == std::string_view::npos ? TextRange{} : TextRange{at, at + finding.text.size()};
}

// The part that decided and all grave ones; failing those, the parts that set the risk.
std::vector<TextRange> offending_parts(const Verdict& verdict, std::span<const Finding> findings,
                                       std::string_view source) {
  std::vector<TextRange> parts;
  const bool objects = verdict.decision != Decision::allow;
  if (objects && !is_empty(verdict.ruling.range)) parts.push_back(verdict.ruling.range);
  const bool by_level = objects && parts.empty() && verdict.ruling.key.starts_with("risk.");
  const Risk least = by_level ? std::min(verdict.risk, Risk::high) : Risk::high;
  for (const Finding& finding : findings) {
    if (finding.level >= least) parts.push_back(place_of(finding, source));
  }
  return parts;
}

Style style_of(Risk level) {
  return level >= Risk::high ? Style::red : level == Risk::medium ? Style::yellow : Style::green;
}

std::string finding_lines(const Finding& finding) {
  const std::string_view level = name_of(finding.level);
  const std::string indent(12, ' ');
  return cat(
      "  ", styled(style_of(finding.level), level), indent.substr(2 + level.size()), finding.rule, ": ",
      printable(finding.reason), '\n',
      finding.text.empty() ? "" : cat(indent, styled(Style::dim, printable(shortened(finding.text))), '\n'));
}

std::string ruling_line(const Ruling& ruling) {
  const std::string setting =
      ruling.key.empty() ? "a fixed limit" : cat(ruling.key, " (", ruling.origin.describe(), ')');
  return printable(cat("decided by ", setting, ": ", ruling.reason)) + '\n';
}

}  // namespace

std::string verdict_as_text(const Verdict& verdict, std::string_view source) {
  constexpr Style decision_styles[] = {Style::green, Style::yellow, Style::red};
  const std::span findings(verdict.findings.data(), std::min(verdict.findings.size(), most_findings_shown));
  std::string text =
      cat(styled(decision_styles[static_cast<std::size_t>(verdict.decision)], name_of(verdict.decision)),
          ": ", name_of(verdict.risk), " risk\n\n");
  const std::size_t width = terminal_width();
  text += marked_excerpt(source, offending_parts(verdict, findings, source), width == 0 ? 120 : width) + '\n';
  for (const Finding& finding : findings) text += finding_lines(finding);
  if (const std::size_t more = verdict.findings.size() - findings.size(); more > 0)
    text += cat("  and ", more, " more, none of a higher level; --json has all\n");
  return cat(text, findings.empty() ? "" : "\n", ruling_line(verdict.ruling));
}

}  // namespace sbx
