#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "cli/arguments/command.hpp"
#include "core/audit/log_reader.hpp"
#include "core/changes/undo/recorder.hpp"
#include "core/sys/caller.hpp"

namespace sbx {

// The run and the paths that `[RUN] [PATH...]` means, and what is kept of its changes.
class ChangedRun {
 public:
  // Throws if there is no such run, if it recorded no changes, or none at one of the paths.
  explicit ChangedRun(const Strings& operands);

  // Its id and its command, both cut short.
  std::string short_name() const;
  // For a run that has changed nothing, or whose files are no longer kept.
  std::string why_empty() const;
  // The newest undo of this run, if that has not done all that it set out to.
  std::optional<std::string> unfinished_undo() const;
  undo::RecorderSettings settings_for(const std::string& run) const {
    return {caller.state_dir, run, workspace, caller.home, policy.undo};
  }

  const Caller caller = current_caller();
  const LogReader log;
  Policy policy;
  Json record;
  std::string id, workspace;
  Strings paths;  // absolute
  std::optional<undo::Recording> recording;

 private:
  void open(const std::string& run);
  bool has_change_at(const std::string& path) const;
  std::string nearest_with_changes() const;
};

// The tag of an undo that names the run which it undoes.
inline constexpr const char* undoes_tag = "undoes";

}  // namespace sbx
