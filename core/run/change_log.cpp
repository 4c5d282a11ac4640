#include "core/run/change_log.hpp"

#include <dirent.h>

#include "core/base/path.hpp"
#include "core/changes/undo/listing.hpp"
#include "core/sys/files.hpp"

namespace sbx {

void choose_whether_to_record(SandboxSpec& draft, const Policy& policy, const Verdict& verdict) {
  const auto& [is_on, origin] = policy.audit.changes;
  const bool is_default = !origin.is_request() || origin.describe() == policy.profile.origin.describe();
  // Whoever turns audit.execs off wants no call trapped.
  draft.records_changes =
      is_default ? (is_on || verdict.decision == Decision::ask) && draft.traces_execs : is_on;
  if (is_on && !is_default) draft.undo_request = origin;
}

bool can_keep_all_of(const std::string& directory, const UndoPolicy& limits) {
  if (limits.max_size.value == 0) return true;
  Bytes total = 0;
  for (Strings pending{directory}; !pending.empty() && total <= limits.max_size.value;) {
    const std::string next = std::move(pending.back());
    pending.pop_back();
    for (const DirectoryEntry& entry : list_directory(next)) {
      std::string path = join_path(next, entry.name);
      if (const auto status = entry.type == DT_REG ? link_status_of(path) : std::nullopt)
        total += undo::room_for(status->st_size);
      if (entry.type == DT_DIR) pending.push_back(std::move(path));
    }
  }
  return total <= limits.max_size.value;
}

Notices ChangeLog::conclude(RunRecorder& log, RunEnd& end, bool names_execs) {
  constexpr std::size_t most_events = 10'000;
  // An undo or an apply does not know the secrets of the run that wrote the files.
  if (facts_.via != "undo" && facts_.via != "box")
    recorder.holds_secret = [&log](std::string_view text) { return log.knows_secret_in(text); };
  std::vector<FileChange> list = undo::list_changes(recorder.finish());
  undo::sum_up(list, most_events);
  end.changes = 0;
  for (FileChange& change : list) {
    if (!names_execs) change.exec = 0;
    *end.changes += std::max<std::int64_t>(change.count, 1);
    log.queue_change(facts_, change);
  }
  Notices notices;
  for (std::string& line : recorder.shortfalls()) notices.push_back({"not-undoable", std::move(line)});
  return notices;
}

namespace {

RunFacts completed(RunFacts facts, const Policy& policy, const Caller& caller) {
  facts.id = new_run_id();
  facts.started = std::chrono::system_clock::now();
  facts.user = user_name(caller.uid);
  facts.policy_sha256 = policy.sha256;
  facts.risk = facts.risk.value_or(Risk::medium);
  facts.decision = Decision::allow;
  facts.allowed = true;
  facts.backend = "host";
  return facts;
}

}  // namespace

OwnRun::OwnRun(RunFacts facts, const Policy& policy, const Caller& caller, const Strings& secrets)
    : facts_(completed(std::move(facts), policy, caller)),
      journal_(policy.audit, caller),
      changes_(facts_, policy, caller) {
  for (const std::string& value : secrets) journal_.recorder().learn_secret(value);
  journal_.record([this](RunRecorder& log) { log.started_within(facts_, 0); });
}

void OwnRun::refuse(RunFacts facts, const std::string& rule, const std::string& message, const Policy& policy,
                    const Caller& caller, const Strings& secrets) {
  facts = completed(std::move(facts), policy, caller);
  facts.decision = Decision::deny;
  facts.allowed = false;
  facts.rule = rule;
  facts.backend.clear();
  Journal(policy.audit, caller).record([&](RunRecorder& log) {
    for (const std::string& value : secrets) log.learn_secret(value);
    log.learn_given(values_of(policy.env.set), facts.argv);
    log.not_started(facts, {Refused{message}});
  });
}

void OwnRun::end(bool has_succeeded) {
  RunEnd end{Exited{has_succeeded ? 0 : 1}};
  for (const Notice& notice : changes_.conclude(journal_.recorder(), end, false)) {
    warn(notice.text);
    journal_.recorder().queue_hint(facts_, notice);
    end.attention = {notice.id};
  }
  end.usage = Usage{std::chrono::duration_cast<Duration>(std::chrono::system_clock::now() - facts_.started)};
  journal_.record([&](RunRecorder& log) { log.ended(facts_, end); });
}

}  // namespace sbx
