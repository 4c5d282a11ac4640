#pragma once

#include <memory>

#include "cli/arguments/command.hpp"
#include "core/audit/log_reader.hpp"
#include "core/changes/undo/recorder.hpp"
#include "core/sys/caller.hpp"

namespace sbx {

// What `sbx diff` and `sbx undo` work on: the changes of a run or a session, and the paths among them.
class ChosenChanges {
 public:
  struct Author {
    std::int64_t exec = 0;  // within its run
    std::string program;
  };

  virtual ~ChosenChanges() = default;

  // For when nothing has changed, or the files are no longer kept.
  virtual std::string why_empty() const = 0;
  // Also where only the log still knows them.
  virtual std::vector<FileChange> list() = 0;
  // Of a change that list() has given.
  virtual Author author_of(const FileChange& change) = 0;
  // Throws if something may still be adding to them.
  virtual void check_ended() const = 0;
  // The newest undo of the same, if that has not done all that it set out to.
  virtual std::optional<std::string> unfinished_undo() const { return std::nullopt; }

  undo::RecorderSettings settings_for(const std::string& run) const {
    return {caller.state_dir, run, workspace, caller.home, policy.undo};
  }

  const Caller caller = current_caller();
  const LogReader log;
  Policy policy;
  std::string workspace, session;
  std::string id;     // of the run, or of the session's newest
  std::string title;  // "run 1a2b3c4d5e (make)"
  Strings words;      // that choose them on a command line
  Strings paths;      // absolute
  std::optional<undo::Recording> recording;
  bool has_expired = false;  // there were changes, and none is kept
  Strings shortfalls;        // why there may be more changes than RECORDING has

 protected:
  explicit ChosenChanges(const Strings& operands);
  void enter(const std::string& chosen_workspace);
  bool has_kept_change_at(const std::string& path) const;
  // The cure for a PATH that has not changed.
  static std::string how_to_find(const std::string& path);
};

inline constexpr Option session_option{"session", "NAME", "all the runs of this session together"};

// Each throws if there is no such run or session, if it recorded no changes, or none at one of the paths.
std::unique_ptr<ChosenChanges> changes_of_run(const Strings& operands);
std::unique_ptr<ChosenChanges> changes_of_session(const std::string& name, const Strings& operands);
std::unique_ptr<ChosenChanges> changes_chosen_by(const Arguments& arguments);

// The tag of an undo that names the run which it undoes.
inline constexpr const char* undoes_tag = "undoes";

}  // namespace sbx
