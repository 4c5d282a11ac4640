#include "core/changes/git/guarded_files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <set>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/changes/git/config.hpp"
#include "core/changes/git/invocation.hpp"
#include "core/changes/git/lock_file.hpp"
#include "core/changes/git/repository.hpp"
#include "core/sys/beneath.hpp"
#include "core/sys/files.hpp"

namespace sbx::git {
namespace {

// Any other subcommand, an alias included, is taken to look at the work tree, or to replace files there.
constexpr std::string_view blind_subcommands[] = {
    "",     "branch", "cat-file", "config",    "fetch", "for-each-ref", "gc",  "log",    "ls-remote",
    "push", "remote", "rev-list", "rev-parse", "show",  "symbolic-ref", "tag", "version"};
constexpr std::string_view reading_subcommands[] = {"add",      "blame",       "commit",     "describe",
                                                    "diff",     "diff-files",  "diff-index", "grep",
                                                    "ls-files", "maintenance", "status",     "update-index"};

std::size_t hash_size_of(const Repository& repository) {
  const Config config = read_config(join_path(repository.common_dir, "config"));
  return std::ranges::any_of(config,
                             [](const ConfigEntry& entry) {
                               return entry.is("extensions", "objectformat") && entry.value == "sha256";
                             })
             ? 32
             : 20;
}

}  // namespace

GuardedFiles::GuardedFiles(const SandboxSpec& spec)
    : spec_(spec),
      list_path_(cat(spec.state_dir, "/index-marks/", sha256_hex(spec.place.workspace).substr(0, 24))) {}

void GuardedFiles::prepare_for(const ExecCall& call) {
  const std::string subcommand = Invocation(call).subcommand;
  if (contains(blind_subcommands, subcommand)) return;
  for (const Access access : {Access::deny, Access::protect}) {
    if (contains(prepared_, access) ||
        (access == Access::protect && contains(reading_subcommands, subcommand)))
      continue;
    prepared_.push_back(access);
    const auto is_in_work_tree = [&, this](const PathRule& rule) {
      return rule.access == access && is_below(rule.path, spec_.place.workspace) &&
             !is_within(rule.path, spec_.place.workspace + "/.git");
    };
    try {
      if (std::ranges::any_of(spec_.files.rules, is_in_work_tree)) set_aside(access);
    } catch (const Error& failure) {
      notices_.push_back({"git-view", cat("git may take ", access == Access::deny ? "denied" : "protected",
                                          " files for changed or deleted: ", failure.message())});
    }
  }
}

void GuardedFiles::edit_index(const std::function<bool(Index&)>& edit) const {
  constexpr std::size_t largest_index = 256 << 20;
  const std::optional<Repository> repository = find_repository(spec_.place.workspace);
  if (!repository) return;
  const std::string path = join_path(repository->git_dir, "index");
  const Fd directory = open_without_links(AT_FDCWD, repository->git_dir);
  struct stat status {};
  const auto read = [&]() -> Index {
    const Fd file(::openat(directory.get(), "index", O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
    std::optional<Index> index =
        parse_index(read_all(file.get(), largest_index).value_or(""), hash_size_of(*repository));
    if (!index)
      throw Error(cat("sbx cannot read ", path), "if it is split, run git update-index --no-split-index");
    return std::move(*index);
  };
  // Most have nothing to change, and must not be locked for it.
  if (Index index = read(); !edit(index)) return;
  LockFile lock(directory, path);
  if (Index index = read(); edit(index)) lock.commit(format_index(index), status);
}

void GuardedFiles::set_aside(Access access) {
  const std::string& workspace = spec_.place.workspace;
  edit_index([&, this](Index& index) {
    std::string marked;
    for (IndexEntry& entry : index.entries) {
      const std::string path = join_path(workspace, entry.path);
      if (const PathRule* rule = spec_.files.rule_for(path);
          rule == nullptr || rule->access != access || rule->path == workspace)
        continue;
      // The user's own change to a protected file can still be committed.
      const auto file = link_status_of(path);
      if (access == Access::protect && !entry.skips_work_tree() && !(file && entry.describes(*file)))
        continue;
      if (!spec_.held.empty() || !spec_.files.is_writable(workspace)) {
        if (access == Access::protect) continue;
        throw Error(cat(shell_quote(entry.path), " is tracked, and here the index stays as it is"),
                    "name the files that git is to look at");
      }
      if (!list_) {
        make_directories(std::string(parent_path(list_path_)));
        list_ = Fd(::open(list_path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
        if (retry([this] { return ::flock(list_.get(), LOCK_SH); }) != 0)
          throw system_error(cat("lock ", list_path_), errno);
      }
      hashes_.try_emplace(entry.path, entry.hash);
      if (entry.skips_work_tree()) continue;
      entry.set_aside();
      marked += entry.path + '\0';
    }
    if (!marked.empty() && !write_all(list_.get(), marked))
      throw system_error(cat("write ", list_path_), errno);
    return !marked.empty();
  });
}

void GuardedFiles::take_back() {
  if (!list_) list_ = Fd(::open(list_path_.c_str(), O_RDWR | O_CLOEXEC));
  if (!list_) return;
  // So that of two that end together, one is the last.
  ::flock(list_.get(), LOCK_UN);
  const std::string list =
      ::flock(list_.get(), LOCK_EX | LOCK_NB) == 0 ? read_file(list_path_, 64 << 20).value_or("") : "";
  if (list.empty() && hashes_.empty()) return;
  const std::vector<std::string_view> names = split(list, '\0');
  const std::set<std::string_view> marked(names.begin(), names.end());
  std::set<std::string> outdated;
  edit_index([&](Index& index) {
    for (IndexEntry& entry : index.entries) {
      if (const auto before = hashes_.find(entry.path);
          before != hashes_.end() && before->second != entry.hash)
        outdated.insert(shell_quote(entry.path));
      if (marked.contains(entry.path)) entry.take_back();
    }
    return !list.empty();
  });
  if (!list.empty()) std::ignore = ::ftruncate(list_.get(), 0);
  if (!outdated.empty()) {
    const Strings paths(outdated.begin(), outdated.end());
    notices_.push_back({"git-view", cat("git has moved on, but could not replace ", some_of(paths, 3),
                                        "; read the change, then run outside: git checkout -- ", paths[0])});
  }
}

Notices GuardedFiles::conclude() {
  try {
    take_back();
  } catch (const Error& failure) {
    notices_.push_back(
        {"git-view", cat("git's index still marks guarded files skip-worktree, until the next run here: ",
                         failure.message())});
  }
  list_ = Fd();
  return notices_;
}

std::optional<Notice> GuardedFiles::guess() const {
  if (hashes_.empty() || !contains(prepared_, Access::protect)) return std::nullopt;
  Strings paths;
  for (const auto& [path, hash] : hashes_) paths.push_back(shell_quote(path));
  return Notice{"protected-path",
                cat("git cannot replace ", some_of(paths, 3),
                    " in the sandbox, and calls that a local change; if that stopped it, run it outside")};
}

}  // namespace sbx::git
