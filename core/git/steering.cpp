#include "core/git/steering.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <deque>

#include "core/base/path.hpp"
#include "core/git/carry_over.hpp"
#include "core/git/repository.hpp"
#include "core/sys/files.hpp"

namespace sbx::git {
namespace {

class SteeringSearch {
 public:
  SteeringSearch(const std::string& common_dir, FileTime since) : common_dir_(common_dir), since_(since) {}

  void search_work_tree(const std::string& workspace, std::chrono::microseconds budget) {
    const auto deadline = std::chrono::steady_clock::now() + budget;
    std::deque<std::string> changed, others;
    (has_changed(workspace) ? changed : others).push_back(workspace);
    while (!changed.empty() || (!others.empty() && std::chrono::steady_clock::now() < deadline)) {
      std::deque<std::string>& next = changed.empty() ? others : changed;
      const std::string directory = std::move(next.front());
      next.pop_front();
      for (const DirectoryEntry& entry : list_directory(directory)) {
        if (entry.type != DT_DIR && entry.name != ".git") continue;
        const std::string path = join_path(directory, entry.name);
        if (entry.name != ".git") {
          (has_changed(path) ? changed : others).push_back(path);
        } else if (directory != workspace) {
          look_at_nested(path);
        }
      }
    }
  }

  // A submodule's name may have slashes, so its repository lies at any depth.
  void search_git_dirs(const std::string& directory) {
    for (const DirectoryEntry& entry : list_directory(directory)) {
      const std::string path = join_path(directory, entry.name);
      const bool is_repository = exists(join_path(path, "HEAD"));
      if (is_repository) look_at_git_dir(path, false);
      if (entry.type == DT_DIR) search_git_dirs(is_repository ? join_path(path, "modules") : path);
    }
  }

  std::vector<Steering> found;

 private:
  bool has_changed(const std::string& path) const {
    const auto status = link_status_of(path);
    return status && file_time(status->st_ctim) >= since_;
  }

  bool is_new(const std::string& path) const {
    struct statx status {};
    if (::statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BTIME | STATX_CTIME, &status) != 0)
      return false;
    return file_time((status.stx_mask & STATX_BTIME) != 0 ? status.stx_btime : status.stx_ctime) >= since_;
  }

  void look_at_nested(const std::string& dot_git) {
    const std::string git_dir = git_dir_behind(dot_git).value_or(dot_git);
    // What `git submodule` and `git worktree` make is looked at from the other side.
    if (is_below(git_dir, join_path(common_dir_, "modules")) ||
        is_below(git_dir, join_path(common_dir_, "worktrees")))
      return;
    if (is_new(dot_git)) return found.push_back({true, dot_git, ways_to_run_programs(git_dir)});
    look_at_git_dir(git_dir, has_changed(dot_git) &&
                                 (git_dir != dot_git || has_changed(std::string(parent_path(dot_git)))));
  }

  void look_at_git_dir(const std::string& git_dir, bool may_have_moved) {
    Strings files{"config", "config.worktree", "commondir", "hooks"};
    for (const DirectoryEntry& hook : list_directory(join_path(git_dir, "hooks")))
      files.push_back("hooks/" + hook.name);
    const auto is_changed = [&](const std::string& name) { return has_changed(join_path(git_dir, name)); };
    if (!may_have_moved && std::ranges::none_of(files, is_changed)) return;
    Strings causes = ways_to_run_programs(git_dir);
    // A linked worktree's own pointer is no news.
    const std::string pointed = read_file(join_path(git_dir, "commondir")).value_or("");
    if (parent_path(git_dir) == join_path(common_dir_, "worktrees") && trim(pointed) == "../..")
      std::erase(causes, "commondir");
    if (!causes.empty()) found.push_back({false, git_dir, std::move(causes)});
  }

  const std::string& common_dir_;
  FileTime since_;
};

}  // namespace

Strings ways_to_run_programs(const std::string& git_dir) {
  Strings causes;
  for (const DirectoryEntry& hook : list_directory(join_path(git_dir, "hooks"))) {
    if (!hook.name.ends_with(".sample")) causes.push_back("hooks/" + hook.name);
  }
  for (const char* name : {"config", "config.worktree"}) {
    for (const ConfigEntry& entry : read_config(join_path(git_dir, name))) {
      if (!is_harmless(entry) && !contains(causes, entry.key())) causes.push_back(entry.key());
    }
  }
  if (exists(join_path(git_dir, "commondir"))) causes.emplace_back("commondir");
  return causes;
}

std::vector<Steering> find_steering(const std::string& workspace, const std::string& common_dir,
                                    FileTime since, std::chrono::microseconds budget) {
  SteeringSearch search(common_dir, since);
  search.search_work_tree(workspace, budget);
  for (const char* name : {"modules", "worktrees"}) search.search_git_dirs(join_path(common_dir, name));
  return std::move(search.found);
}

}  // namespace sbx::git
