#pragma once

#include "core/changes/box/apply.hpp"
#include "core/model/events.hpp"
#include "core/model/planner.hpp"

namespace sbx {

// A box that is open for a `sbx box` command or a review, with the policy of its workspace.
class BoxSession {
 public:
  // Gives the planner for a workspace, or for the current directory where that is empty.
  using PlannerFor = std::function<std::unique_ptr<Planner>(const Caller&, const std::string& workspace)>;

  BoxSession(const std::string& name, PlannerFor planner_for);

  box::Box& box() { return box_; }
  const box::Guard& guard();
  // Relative to the workspace, where it lies there.
  std::string shown(const std::string& path) const;
  // A relative PATH starts here if this is within the box's workspace, and else at that. Throws if it leads
  // out.
  std::string path_named(const std::string& path);

  // Git's config does not count, since its plain changes are carried over.
  bool is_protected(const std::string& path) { return guard().forbids(path) && !guard().is_git_config(path); }
  // Throws in another project.
  void check_is_this_projects() const;

  // A line for each change, but one for all in git's own directory. Empty if there is none.
  std::string summary();
  // Gives SINK each file's part. Git's own directory is left out.
  void write_patch(const std::function<void(const std::string&)>& sink);
  // Says what it has refused, and gives false if there was any.
  bool apply(box::ApplyRequest request);
  // Throws unless it is in the log.
  void record(const std::string& action, const Strings& paths = {});

 private:
  std::string workspace_here() const;

  Caller caller_;
  PlannerFor planner_for_;
  box::Box box_;
  std::optional<box::Guard> guard_;
};

}  // namespace sbx
