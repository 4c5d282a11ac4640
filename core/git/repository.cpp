#include "core/git/repository.hpp"

#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "core/git/config.hpp"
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

}  // namespace sbx::git
