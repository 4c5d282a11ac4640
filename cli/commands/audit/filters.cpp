#include "cli/commands/audit/filters.hpp"

#include <charconv>

#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/model/risk.hpp"
#include "core/redact/redactor.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/files.hpp"
#include "policy/sandbox/place.hpp"

namespace sbx {
namespace {

constexpr std::int64_t default_run_limit = 20;

std::optional<Time> moment_from(const Arguments& arguments, std::string_view option) {
  const std::optional<std::string> text = arguments.value(option);
  if (!text) return std::nullopt;
  if (const auto moment = parse_moment(*text, current_time())) return moment;
  throw bad_value(option, *text, "write it like 2h, yesterday, 09:30, 2026-01-31 or 2026-01-31T09:30:00Z");
}

// A path may have had a part redacted when it was recorded.
void add_workspace(Strings& workspaces, const std::string& path, const Caller& caller) {
  workspaces.push_back(path);
  const Redacted recorded = Redactor(caller.environment, {}).text(path);
  if (recorded.bytes() != path) workspaces.push_back(recorded.bytes());
}

}  // namespace

Error bad_value(std::string_view option, std::string_view value, const std::string& cure) {
  return Error(cat("--", option, " cannot be ", shell_quote(value)), cure);
}

Strings choices_from(const Arguments& arguments, std::string_view option,
                     std::span<const std::string_view> known) {
  const Strings names(known.begin(), known.end());
  Strings chosen;
  for (const std::string& value : arguments.all(option)) {
    for (const std::string_view name : value.empty() ? std::vector{std::string_view()} : split(value, ',')) {
      if (!contains(names, name)) throw bad_value(option, name, cat("choose from ", join(names, ", ")));
      chosen.emplace_back(name);
    }
  }
  return chosen;
}

std::optional<std::int64_t> count_from(const Arguments& arguments, std::string_view option,
                                       const std::string& cure) {
  const std::optional<std::string> text = arguments.value(option);
  if (!text) return std::nullopt;
  std::int64_t count = 0;
  const char* end = text->data() + text->size();
  const std::from_chars_result result = std::from_chars(text->data(), end, count);
  if (result.ec != std::errc() || result.ptr != end || count < 0) throw bad_value(option, *text, cure);
  return count;
}

std::optional<Duration> duration_from(const Arguments& arguments, std::string_view option) {
  const std::optional<std::string> text = arguments.value(option);
  if (text && !parse_duration(*text)) throw bad_value(option, *text, "write a time such as 90s");
  return text ? parse_duration(*text) : std::nullopt;
}

std::vector<Option> run_filter_options() {
  return {{"since", "TIME", "started at or after TIME: 2h, yesterday, a date or a time"},
          {"until", "TIME", "started at or before TIME"},
          {"risk", "low|medium|high|critical", "of this risk level", 0, true},
          {"outcome", "exited|signalled|timed_out|limit|refused|failed|waiting|running|lost",
           "with this outcome", 0, true},
          {"backend", "NAME", "under this backend", 0, true},
          {"program", "NAME", "of this program", 0, true},
          {"workspace", "DIR", "in this workspace", 0, true},
          {"tag", "KEY[=VALUE]", "with this tag", 0, true},
          {"grep", "PATTERN", "whose command holds this text, or matches it as a regular expression"},
          {"failed", "", "that ended in any way but with exit code 0"},
          {"limit", "N", "at most N runs (default 20; 0 is all)"}};
}

RunFilter run_filter_from(const Arguments& arguments, const Caller& caller) {
  const auto limit = count_from(arguments, "limit", "give a number of runs, or 0 for all");
  RunFilter filter{.since = moment_from(arguments, "since"),
                   .until = moment_from(arguments, "until"),
                   .risks = choices_from(arguments, "risk", risk_names),
                   .outcomes = choices_from(arguments, "outcome", run_outcomes),
                   .backends = arguments.all("backend"),
                   .tags = arguments.all("tag"),
                   .grep = arguments.value("grep").value_or(""),
                   .failed = arguments.has("failed"),
                   .limit = static_cast<std::uint64_t>(limit.value_or(default_run_limit))};
  for (const std::string& program : arguments.all("program"))
    filter.programs.emplace_back(base_name(program));
  for (const std::string& given : arguments.all("workspace")) {
    // Its runs stay on record after it is gone.
    const std::optional<std::string> real = real_path(given);
    add_workspace(filter.workspaces, real ? *real : absolute_path(given, current_directory()), caller);
  }
  return filter;
}

std::string resolve_run(const LogReader& log, const std::string& reference, const Caller& caller) {
  Strings workspaces;
  add_workspace(workspaces, find_place(caller, current_directory(), "").workspace, caller);
  return log.resolve(reference, workspaces);
}

}  // namespace sbx
