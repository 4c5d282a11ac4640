#include "core/changes/git/repository.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <deque>

#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "core/changes/git/carry_over.hpp"
#include "core/changes/git/config.hpp"
#include "core/sys/files.hpp"

namespace sbx::git {
namespace {

std::optional<std::string> real_path_from(std::string_view base, std::string_view path) {
  return real_path(path.starts_with('/') ? std::string(path) : join_path(base, path));
}

// Where a one-line pointer file leads.
std::optional<std::string> follow_pointer(const std::string& file, std::string_view prefix = "") {
  const std::string content = read_file(file, 8192).value_or("");
  if (content.empty() || !content.starts_with(prefix)) return std::nullopt;
  return real_path_from(parent_path(file), trim(std::string_view(content).substr(prefix.size())));
}

}  // namespace

std::optional<std::string> configured_work_tree(const std::string& git_dir) {
  std::optional<std::string> work_tree;
  for (const ConfigEntry& entry : read_config(join_path(git_dir, "config"))) {
    if (entry.is("core", "worktree") && entry.value) work_tree = real_path_from(git_dir, *entry.value);
  }
  return work_tree;
}

std::optional<std::string> git_dir_behind(const std::string& dot_git) {
  return is_directory(dot_git) ? real_path(dot_git) : follow_pointer(dot_git, "gitdir:");
}

std::optional<Repository> find_repository(const std::string& work_tree) {
  const std::string dot_git = join_path(work_tree, ".git");
  const auto status = link_status_of(dot_git);
  if (!status) return std::nullopt;
  if (S_ISDIR(status->st_mode)) return Repository{dot_git, dot_git};

  const std::optional<std::string> git_dir = git_dir_behind(dot_git);
  if (!git_dir) return std::nullopt;

  // The layout is checked as well, since a forged git_dir could name any commondir.
  const std::optional<std::string> common_dir = follow_pointer(join_path(*git_dir, "commondir"));
  if (common_dir && parent_path(*git_dir) == join_path(*common_dir, "worktrees") &&
      follow_pointer(join_path(*git_dir, "gitdir")) == dot_git) {
    return Repository{*git_dir, *common_dir};
  }
  if (is_within(*git_dir, work_tree) || configured_work_tree(*git_dir) == work_tree) {
    return Repository{*git_dir, *git_dir};
  }
  return std::nullopt;
}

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

  std::vector<RiskyRepository> found;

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

std::vector<RiskyRepository> find_risky_repositories(const std::string& workspace,
                                                     const std::string& common_dir, FileTime since,
                                                     std::chrono::microseconds budget) {
  SteeringSearch search(common_dir, since);
  search.search_work_tree(workspace, budget);
  for (const char* name : {"modules", "worktrees"}) search.search_git_dirs(join_path(common_dir, name));
  return std::move(search.found);
}

}  // namespace sbx::git
