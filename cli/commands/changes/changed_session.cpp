#include <sys/resource.h>

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>

#include "cli/commands/audit/filters.hpp"
#include "cli/commands/audit/run_story.hpp"
#include "cli/commands/audit/run_text.hpp"
#include "cli/commands/changes/chosen_changes.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/changes/undo/join.hpp"
#include "core/changes/undo/listing.hpp"
#include "core/model/notice.hpp"

namespace sbx {
namespace {

// Each run's store stays open, and locked.
void allow_many_descriptors() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
}

// The net effect of a session's runs in this workspace. An undo of them is one of them, so what it has put
// back no longer counts.
class ChangedSession final : public ChosenChanges {
 public:
  ChangedSession(const std::string& name, const Strings& operands) : ChosenChanges(operands) {
    const Strings workspaces = current_workspace(caller);
    session = name;
    title = "session " + shell_quote(name);
    words = {"--session", name};
    enter(workspaces[0]);
    log.each_run({.sessions = {name}, .workspaces = workspaces},
                 [this](const Json& run) { runs_.push_back(run); });
    if (runs_.empty())
      throw Error(cat("no run of ", title, " is on record for this workspace"),
                  "`sbx audit` shows each run's session");
    id = text_field(runs_[0], "id");
    std::ranges::reverse(runs_);
    open_recordings();
    for (const std::string& path : paths) {
      if (!has_kept_change_at(path))
        throw Error(cat("no run of ", title, " has left ", shell_quote(path), " changed"), how_to_find(path));
    }
  }

  std::string why_empty() const override {
    return has_expired
               ? cat("what ", title,
                     " has replaced is no longer kept; undo.max_age and undo.max_size say how long it is")
               : cat(title, " has left nothing changed");
  }

  std::vector<FileChange> list() override {
    return recording ? undo::list_changes(recording->changes, paths) : std::vector<FileChange>();
  }

  Author author_of(const FileChange& change) override {
    if (change.exec == 0) return {};
    const auto [run, exec] = execs_.at(change.exec - 1);
    const auto [programs, is_new] = programs_.try_emplace(run);
    if (is_new) programs->second = RunStory(log, *run).programs;
    return {exec, programs->second[exec]};
  }

  void check_ended() const override {
    if (!writing_.empty())
      throw Error(cat("run ", some_of(writing_), " of ", title, " has written files and has not ended"),
                  "wait for it, or end it");
  }

 private:
  void open_recordings() {
    allow_many_descriptors();
    undo::make_room(caller.state_dir, policy.undo);
    std::map<std::string, std::string> stores;
    for (const std::string& path : undo::Store::all_paths(caller.state_dir))
      stores[undo::StoreName(path).run] = path;
    std::vector<undo::Recording> found;
    Strings expired, unrecorded;
    for (const Json& run : runs_) {
      const std::string run_id = text_field(run, "id");
      const std::optional<std::int64_t> count = number_field(run, "changes");
      std::optional<undo::Store> store =
          stores.contains(run_id) ? undo::Store::at(stores[run_id]) : std::nullopt;
      if (store) {
        add_recording(run, std::move(*store), found);
      } else if (count.value_or(0) > 0 && text_field(run, "via") != "undo") {
        expired.push_back(short_id(run_id));
      } else if (!count && has_run_a_command(run)) {
        unrecorded.push_back(short_id(run_id));
      }
    }
    if (found.empty() && std::ssize(unrecorded) == std::ranges::count_if(runs_, std::not_fn(is_sessions_own)))
      throw Error(title + " has not recorded its changes", "give `sbx run` --undoable, or set audit.changes");
    has_expired = found.empty() && !expired.empty();
    if (!found.empty()) recording = undo::join_recordings(std::move(found));
    if (!expired.empty())
      shortfalls.push_back(cat("the files of run ", some_of(expired), " are no longer kept"));
    if (!unrecorded.empty())
      shortfalls.push_back(cat("run ", some_of(unrecorded), " did not record changes"));
    if (recording && recording->changes.is_incomplete)
      shortfalls.emplace_back("a process of that session could not be read");
  }

  void add_recording(const Json& run, undo::Store store, std::vector<undo::Recording>& found) {
    const std::string run_id = text_field(run, "id");
    undo::Recording one = undo::open_recording(settings_for(run_id), std::move(store));
    const bool is_live = is_unfinished(run) && !one.is_locked;
    if (is_live && is_sessions_own(run)) {
      if (!one.changes.entries.empty())
        shortfalls.push_back(cat("what ", title, " has left running has written files, which count once `",
                                 "sbx session end ", session, "` has ended it"));
      return;
    }
    if (is_live) writing_.push_back(short_id(run_id));
    number_execs(run, found.emplace_back(std::move(one)).changes);
  }

  static bool has_run_a_command(const Json& run) {
    return contains(std::array{"exited", "signalled", "timed_out", "limit"}, text_field(run, "outcome")) &&
           !is_sessions_own(run);
  }

  // Every run counts its execs from 1, so here each gets a number of its own.
  void number_execs(const Json& run, undo::Changes& changes) {
    for (auto& [path, entry] : changes.entries) {
      if (entry.exec == 0) continue;
      execs_.emplace_back(&run, entry.exec);
      entry.exec = std::ssize(execs_);
    }
  }

  std::vector<Json> runs_;  // oldest first
  Strings writing_;
  std::vector<std::pair<const Json*, std::int64_t>> execs_;
  std::map<const Json*, std::map<std::int64_t, std::string>> programs_;
};

}  // namespace

std::unique_ptr<ChosenChanges> changes_of_session(const std::string& name, const Strings& operands) {
  return std::make_unique<ChangedSession>(name, operands);
}

}  // namespace sbx
