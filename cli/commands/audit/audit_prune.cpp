#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/output/print.hpp"
#include "core/audit/prune.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/json.hpp"
#include "core/sys/caller.hpp"
#include "policy/config/load.hpp"

namespace sbx {
namespace {

std::string pruning_json(const Pruning& done, const PruneRequest& request) {
  return to_json_line({{"events", done.events},
                       {"runs", done.runs},
                       {"through", done.through},
                       {"held", done.held},
                       {"held_by", done.held_by.empty() ? Json() : Json(done.held_by)},
                       {"freed_bytes", done.freed},
                       {"dry_run", request.dry_run}});
}

std::string pruning_text(const Pruning& done, const PruneRequest& request) {
  std::string text = done.events == 0
                         ? "nothing to prune"
                         : cat(request.dry_run ? "would prune " : "pruned ", with_noun(done.runs, "run"),
                               " in ", with_noun(done.events, "record"), ", up to ", done.through);
  if (done.events > 0 && done.freed >= 1 << 20) text += cat(", and freed ", done.freed >> 20, " MiB");
  if (done.held_by.empty()) return text;
  return cat(text, "; keeping ", with_noun(done.held, "older record"), " for run ", printable(done.held_by),
             ", which is live or overlaps what stays");
}

std::vector<Option> audit_prune_options() {
  return {{"before", "TIME", "remove runs that ended before TIME: 90d, a date or a time"},
          {"dry-run", "", "say what would go"},
          {"force", "", "even if the log does not verify"},
          json_option};
}

Command::Work prepare_audit_prune(const Arguments& arguments) {
  const std::optional<std::string> text = arguments.value("before");
  const std::optional<Time> before = text ? parse_moment(*text, current_time()) : std::nullopt;
  if (!before) {
    throw Error(text ? cat("--before cannot be ", shell_quote(*text)) : "--before TIME is missing",
                "write it like 90d, yesterday, 2026-01-31 or 2026-01-31T09:30:00Z");
  }
  const PruneRequest request{
      .before = *before, .force = arguments.has("force"), .dry_run = arguments.has("dry-run")};
  return [request, as_json = arguments.has("json")] {
    const Caller caller = current_caller();
    // The log is shared by all workspaces, so none has a say.
    const Pruning done =
        prune_log(request, load_policy({}, caller, {.directory = current_directory()}).audit, caller);
    print((as_json ? pruning_json : pruning_text)(done, request) + '\n');
    return exit_code::yes;
  };
}

}  // namespace

const Command audit_prune_command{.name = "audit prune",
                                  .summary = "remove old runs, and keep the rest verifiable",
                                  .options = audit_prune_options,
                                  .prepare = prepare_audit_prune};

}  // namespace sbx
