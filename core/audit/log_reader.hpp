#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/audit/database.hpp"
#include "core/audit/lock_file.hpp"
#include "core/base/json.hpp"
#include "core/base/text.hpp"
#include "core/base/time.hpp"

namespace sbx {

inline constexpr std::string_view run_outcomes[] = {"exited", "signalled", "timed_out", "limit", "refused",
                                                    "failed", "waiting",   "running",   "lost"};

// A run must pass every member that is set. Of a list's entries it must match one, but of the tags all.
struct RunFilter {
  std::optional<Time> since, until;  // of its start, both included
  Strings risks, outcomes, backends, ids, names, sessions;
  Strings programs;    // base names
  Strings workspaces;  // an empty one stands for runs that had none
  Strings tags;        // "KEY=VALUE" or "KEY"
  std::string grep;    // in the command line, as plain text or as an RE2 regular expression
  Strings started;     // base names, of the command or a nested program
  Strings reached;     // HOST or HOST:PORT
  Strings files;       // absolute patterns, of a changed path or a directory above it
  bool failed = false, attention = false;
  bool skips_sessions_own = false;
  std::uint64_t limit = 0;  // 0 is all
};

struct RunSummary;

// For reading. Null where there is no log, or none with a format yet.
std::unique_ptr<Database> open_log_if_present(const std::string& path);

// Reads runs, and never changes the log. A missing log is an empty one, and is not created.
class LogReader {
 public:
  explicit LogReader(const std::string& directory);
  // Reads JSON Lines from EXPORTED, and warns if they do not fit together.
  explicit LogReader(const Fd& exported);

  bool is_export() const { return !lock_; }

  // Gives VISIT each run's record, newest first. No transaction is open meanwhile, so it may take its time.
  void each_run(const RunFilter& filter, const std::function<void(const Json&)>& visit) const;
  // The same runs in no fixed order, much more quickly where they are many.
  void each_summary(const RunFilter& filter, const std::function<void(const RunSummary&)>& visit) const;

  // The id of the run that REFERENCE means: an id, a name, a unique prefix of an id, or "last". "last" is
  // the newest run but a session's own in one of WORKSPACES, if there are any, and a name is looked for there
  // first. Throws if there is none.
  std::string resolve(std::string_view reference, const Strings& workspaces) const;
  // The run's record. Throws if the log does not hold its start.
  Json run(const std::string& id) const;
  // Gives VISIT each of the run's events, oldest first, with no transaction open.
  void each_event(const std::string& id, const std::function<void(const Json&)>& visit) const;

 private:
  struct Found;

  std::string id_with_prefix(std::string_view prefix) const;
  std::string newest_id(RunFilter filter) const;
  bool has_changed(const std::string& id, const Strings& patterns) const;
  bool is_alive(const std::string& id) const;
  void mark_lost(std::vector<Found>& runs) const;

  std::unique_ptr<Database> database_;  // null where there is no log
  std::optional<LockFile> lock_;        // nothing for an export
};

}  // namespace sbx
