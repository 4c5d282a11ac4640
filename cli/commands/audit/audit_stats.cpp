#include <map>
#include <nlohmann/json.hpp>

#include "cli/arguments/parse.hpp"
#include "cli/commands.hpp"
#include "cli/commands/audit/filters.hpp"
#include "cli/output/print.hpp"
#include "cli/output/table.hpp"
#include "core/audit/run_summaries.hpp"
#include "core/model/risk.hpp"
#include "core/sys/caller.hpp"

namespace sbx {
namespace {

constexpr std::string_view groupings[] = {"program", "risk", "outcome", "day"};
constexpr std::string_view grouping_headings[] = {"PROGRAM", "RISK", "OUTCOME", "DAY"};
constexpr std::size_t rows_in_overview = 10;

struct Tally {
  std::int64_t runs = 0;
  std::int64_t failed = 0;

  void add(const Tally& other) {
    runs += other.runs;
    failed += other.failed;
  }
};
using TallyRows = std::vector<std::pair<std::string, Tally>>;

class RunCounts {
 public:
  void add(const RunSummary& run) {
    const Tally one{1, run.failed ? 1 : 0};
    total_.add(one);
    std::size_t grouping = 0;
    for (const std::string* value : {&run.program, &run.risk, &run.outcome, &day_of(run.started)})
      tallies_[grouping++][*value].add(one);
  }

  const Tally& total() const { return total_; }

  // The newest day and the highest risk come first, and otherwise the most runs.
  TallyRows rows(std::size_t grouping) const {
    TallyRows rows(tallies_[grouping].begin(), tallies_[grouping].end());
    if (groupings[grouping] == "day") return {rows.rbegin(), rows.rend()};
    std::ranges::stable_sort(rows, std::greater(), [grouping](const auto& row) -> std::int64_t {
      if (groupings[grouping] != "risk") return row.second.runs;
      return contains(risk_names, row.first)
                 ? std::ranges::find(risk_names, row.first) - std::begin(risk_names)
                 : -1;
    });
    return rows;
  }

 private:
  // Every time zone begins its days on a quarter of an hour.
  const std::string& day_of(Time time) {
    const auto quarter = std::chrono::floor<std::chrono::duration<std::int64_t, std::ratio<900>>>(time);
    if (day_.empty() || quarter != quarter_) {
      day_ = format_local_time(time);
      day_.resize(day_.find(' '));
    }
    quarter_ = quarter;
    return day_;
  }

  Tally total_;
  std::array<std::map<std::string, Tally>, std::size(groupings)> tallies_;
  Time quarter_;
  std::string day_;
};

std::string counts_as_json(const RunCounts& counts, const Strings& chosen) {
  Json result{{"runs", counts.total().runs}, {"failed", counts.total().failed}};
  for (std::size_t grouping = 0; grouping < std::size(groupings); ++grouping) {
    if (!chosen.empty() && !contains(chosen, groupings[grouping])) continue;
    Json rows = Json::array();
    for (const auto& [value, tally] : counts.rows(grouping)) {
      Json row{{groupings[grouping], nullptr}, {"runs", tally.runs}, {"failed", tally.failed}};
      if (!value.empty()) set_text(row, groupings[grouping], value);
      rows.push_back(std::move(row));
    }
    result[cat("by_", groupings[grouping])] = std::move(rows);
  }
  return to_json_line(result) + '\n';
}

void fold_last_rows(TallyRows& rows, std::string_view grouping) {
  if (rows.size() <= rows_in_overview + 1) return;
  Tally rest;
  for (std::size_t i = rows_in_overview; i < rows.size(); ++i) rest.add(rows[i].second);
  const std::string label = cat('(', rows.size() - rows_in_overview, " more: --by ", grouping, ')');
  rows.resize(rows_in_overview);
  rows.emplace_back(label, rest);
}

std::string counts_as_tables(const RunCounts& counts, const Strings& chosen) {
  const Tally& total = counts.total();
  std::string text = cat(with_noun(total.runs, "run"), ", ", total.failed, " failed\n");
  for (std::size_t grouping = 0; total.runs > 0 && grouping < std::size(groupings); ++grouping) {
    if (!chosen.empty() && !contains(chosen, groupings[grouping])) continue;
    TallyRows rows = counts.rows(grouping);
    if (chosen.empty()) fold_last_rows(rows, groupings[grouping]);
    Table table({{"RUNS", true}, {"SHARE", true, 2}, {"FAILED", true, 1}, {grouping_headings[grouping]}});
    for (const auto& [value, tally] : rows) {
      const std::int64_t percent = (200 * tally.runs + total.runs) / (2 * total.runs);
      table.add(
          {{cat(tally.runs)}, {cat(percent, '%')}, {cat(tally.failed)}, {value.empty() ? "(none)" : value}});
    }
    text += '\n' + table.take_lines();
  }
  return text;
}

std::vector<Option> audit_stats_options() {
  std::vector<Option> options = run_filter_options();
  std::ranges::find(options, "limit", &Option::name)->help = "only the newest N runs (default: all)";
  options.push_back({"by", "program|risk|outcome|day", "count only by this, and show every row", 0, true});
  options.push_back(json_option);
  return options;
}

Command::Work prepare_audit_stats(const Arguments& arguments) {
  RunFilter filter = run_filter_from(arguments, current_caller());
  if (!arguments.has("limit")) filter.limit = 0;
  return [filter, arguments, chosen = choices_from(arguments, "by", groupings),
          as_json = arguments.has("json")] {
    RunCounts counts;
    const LogReader log = log_named_by(arguments, current_caller());
    log.each_summary(filter, [&counts](const RunSummary& run) { counts.add(run); });
    print((as_json ? counts_as_json : counts_as_tables)(counts, chosen));
    return exit_code::yes;
  };
}

}  // namespace

const Command audit_stats_command{.name = "audit stats",
                                  .summary = "count runs by program, risk, outcome and day",
                                  .options = audit_stats_options,
                                  .prepare = prepare_audit_stats};

}  // namespace sbx
