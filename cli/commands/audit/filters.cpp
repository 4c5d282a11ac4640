#include "cli/commands/audit/filters.hpp"

#include <fcntl.h>
#include "cli/arguments/parse.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/model/risk.hpp"
#include "core/redact/redactor.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/files.hpp"
#include "policy/config/load.hpp"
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

std::vector<Option> run_filter_options() {
  return {{"since", "TIME", "started at or after TIME: 2h, yesterday, a date or a time"},
          {"until", "TIME", "started at or before TIME"},
          {"risk", "low|medium|high|critical", "of this risk level", 0, true},
          {"outcome", "exited|signalled|timed_out|limit|refused|failed|waiting|running|lost",
           "with this outcome", 0, true},
          {"backend", "NAME", "under this backend", 0, true},
          {"program", "NAME", "of this program", 0, true},
          {"workspace", "DIR", "in this workspace", 0, true},
          {"session", "NAME", "of this session", 0, true},
          {"tag", "KEY[=VALUE]", "with this tag", 0, true},
          {"grep", "PATTERN", "whose command holds this text, or matches it as a regular expression"},
          {"failed", "", "that ended in any way but with exit code 0"},
          {"attention", "", "that need a look, such as for a blocked host"},
          {"file", "GLOB", "that changed a file which matches", 0, true},
          {"started", "PROGRAM", "that started this program, at any depth", 0, true},
          {"reached", "HOST[:PORT]", "that connected to this host", 0, true},
          from_option,
          {"limit", "N", "at most N runs (default 20; 0 is all)"}};
}

RunFilter run_filter_from(const Arguments& arguments, const Caller& caller) {
  const auto limit = count_from(arguments, "limit", "give a number of runs, or 0 for all");
  RunFilter filter{.since = moment_from(arguments, "since"),
                   .until = moment_from(arguments, "until"),
                   .risks = choices_from(arguments, "risk", risk_names),
                   .outcomes = choices_from(arguments, "outcome", run_outcomes),
                   .backends = arguments.all("backend"),
                   .sessions = arguments.all("session"),
                   .tags = arguments.all("tag"),
                   .grep = arguments.value("grep").value_or(""),
                   .failed = arguments.has("failed"),
                   .attention = arguments.has("attention"),
                   .limit = static_cast<std::uint64_t>(limit.value_or(default_run_limit))};
  for (const std::string& program : arguments.all("program"))
    filter.programs.emplace_back(base_name(program));
  for (const std::string& program : arguments.all("started")) filter.started.emplace_back(base_name(program));
  for (const std::string& host : arguments.all("reached")) {
    if (host.find_first_of("*/@") != std::string::npos)
      throw bad_value("reached", host, "give one host's name, and its port if you like");
    filter.reached.push_back(to_lower(host));
  }
  for (const std::string& glob : arguments.all("file")) {
    const Strings patterns = expand_braces(glob);
    if (glob.empty() || patterns.empty()) throw bad_value("file", glob, "write it like '*.py' or 'src/**'");
    // As in .gitignore, a name alone matches at any depth. An export may come from anywhere.
    for (const std::string& one : patterns) {
      const bool is_anywhere =
          !mentions(one.substr(0, one.size() - 1), "/") || one.starts_with("**/") || arguments.has("from");
      filter.files.push_back(
          absolute_path(one, is_anywhere && one != "." ? "/**" : escape_glob(current_directory())));
    }
  }
  for (const std::string& given : arguments.all("workspace")) {
    // Its runs stay on record after it is gone.
    const std::optional<std::string> real = real_path(given);
    add_workspace(filter.workspaces, real ? *real : absolute_path(given, current_directory()), caller);
  }
  return filter;
}

Fd open_operand(const std::string& path) {
  Fd file(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw system_error(cat("read ", shell_quote(path)), errno);
  return file;
}

LogReader log_named_by(const Arguments& arguments, const Caller& caller) {
  const std::optional<std::string> file = arguments.value("from");
  return file ? LogReader(open_operand(*file)) : LogReader(audit_directory(caller));
}

Strings current_workspace(const Caller& caller) {
  Strings workspaces;
  add_workspace(workspaces, find_place(HomePaths(caller), current_directory(), "").workspace, caller);
  return workspaces;
}

std::string resolve_run(const LogReader& log, const std::string& reference, const Caller& caller) {
  return log.resolve(reference, log.is_export() ? Strings() : current_workspace(caller));
}

}  // namespace sbx
