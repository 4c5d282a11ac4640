#include "cli/commands/check/verdict_text.hpp"

#include <span>

#include "cli/commands/check/excerpt.hpp"
#include "cli/output/table.hpp"
#include "cli/output/text.hpp"
#include "core/base/escape.hpp"

namespace sbx {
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
