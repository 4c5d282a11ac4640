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
constexpr std::string_view reading_subcommands[] = {
    "add",  "blame",    "commit",      "describe",   "diff",   "diff-files",  "diff-index",
    "grep", "ls-files", "maintenance", "merge-base", "status", "update-index"};

constexpr std::string_view replacing_subcommands[] = {"am",     "checkout", "cherry-pick", "merge",
                                                      "pull",   "rebase",   "reset",       "restore",
                                                      "revert", "stash",    "switch"};

bool is_current(const IndexEntry& entry, const std::string& path) {
  const auto file = link_status_of(path);
  return file && entry.describes(*file);
}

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

GuardedFiles::GuardedFiles(const SandboxSpec& spec, std::function<void(const std::string&)> observer)
    : spec_(spec),
      observer_(std::move(observer)),
      list_path_(cat(spec.state_dir, "/index-marks/", sha256_hex(spec.place.workspace).substr(0, 24))) {}

std::string GuardedFiles::work_tree_of(std::string_view path) const {
  for (path = parent_path(path); is_below(path, spec_.place.workspace); path = parent_path(path)) {
    if (exists(join_path(path, ".git"))) return std::string(path);
  }
  return spec_.place.workspace;
}

std::optional<Access> GuardedFiles::guard_on(const std::string& path) const {
  const PathRule* rule = spec_.files.rule_for(path);
  if (rule == nullptr || !is_below(rule->path, spec_.place.workspace) || mentions(rule->path + '/', "/.git/"))
    return std::nullopt;
  return rule->access == Access::deny || (rule->access == Access::protect && marks_protected_)
             ? std::optional(rule->access)
             : std::nullopt;
}

std::string GuardedFiles::head() const {
  const std::optional<Repository> repository = find_repository(spec_.place.workspace);
  return repository ? read_file(join_path(repository->git_dir, "HEAD")).value_or("") : "";
}

void GuardedFiles::prepare_for(const ExecCall& call) {
  const std::string subcommand = Invocation(call).subcommand;
  if (contains(blind_subcommands, subcommand) || !notices_.empty()) return;
  if (!contains(reading_subcommands, subcommand) && !std::exchange(marks_protected_, true)) {
    for (auto& [work_tree, version] : versions_) version.clear();
  }
  std::set<std::string> work_trees;
  for (const PathRule& rule : spec_.files.rules) {
    if (guard_on(rule.path)) work_trees.insert(work_tree_of(rule.path));
  }
  if (!work_trees.empty() && contains(replacing_subcommands, subcommand)) head_before_checkout_ = head();
  try {
    for (const std::string& work_tree : work_trees) set_aside(work_tree);
  } catch (const Error& failure) {
    notices_.push_back(
        {"git-view", "git may take denied files for changed or deleted: " + failure.message()});
  }
}

void GuardedFiles::edit_index(const std::string& work_tree, const std::function<bool(Index&)>& edit) const {
  constexpr std::size_t largest_index = 256 << 20;
  const std::optional<Repository> repository = find_repository(work_tree);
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
  observer_(path);
  LockFile lock(directory, path);
  if (Index index = read(); edit(index)) lock.commit(format_index(index), status);
}

void GuardedFiles::list(const std::string& paths) {
  if (!list_) {
    make_directories(std::string(parent_path(list_path_)));
    list_ = Fd(::open(list_path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    if (retry([this] { return ::flock(list_.get(), LOCK_SH); }) != 0)
      throw system_error(cat("lock ", list_path_), errno);
  }
  if (!write_all(list_.get(), paths)) throw system_error(cat("write ", list_path_), errno);
}

void GuardedFiles::set_aside(const std::string& work_tree) {
  const std::optional<Repository> repository = find_repository(work_tree);
  const std::string index_path = repository ? join_path(repository->git_dir, "index") : "";
  const auto status = link_status_of(index_path);
  // A git that holds the lock has started this one, as from a hook. Another, such as read-tree, may drop the
  // marks.
  if (!status || exists(index_path + ".lock")) return;
  const bool is_first = !versions_.contains(work_tree) || versions_[work_tree].empty();
  const std::string version = cat(status->st_ino, ' ', file_time(status->st_ctim));
  if (std::exchange(versions_[work_tree], version) == version) return;

  edit_index(work_tree, [&, this](Index& index) {
    std::string marked;
    for (IndexEntry& entry : index.entries) {
      const std::string path = join_path(work_tree, entry.path);
      const std::optional<Access> guard = guard_on(path);
      if (!guard) continue;
      if (!spec_.held.empty() || !spec_.files.is_writable(index_path)) {
        if (guard == Access::protect) continue;
        throw Error(cat(shell_quote(path), " is tracked, and here the index stays as it is"),
                    "name the files that git is to look at");
      }
      // Even where another run has marked them, that one must not take its marks back first.
      list("");
      if (is_first) hashes_.try_emplace(path, entry.hash);
      // The user's own change to a protected file can still be committed.
      if (entry.skips_work_tree() || (guard == Access::protect && !is_current(entry, path))) continue;
      entry.set_aside();
      marked += path + '\0';
    }
    if (!marked.empty()) list(marked);
    return !marked.empty();
  });
}

void GuardedFiles::take_back() {
  if (!list_) list_ = Fd(::open(list_path_.c_str(), O_RDWR | O_CLOEXEC));
  if (!list_) return;
  // So that of two that end together, one is the last.
  ::flock(list_.get(), LOCK_UN);
  const std::string text =
      ::flock(list_.get(), LOCK_EX | LOCK_NB) == 0 ? read_file(list_path_, 64 << 20).value_or("") : "";
  std::set<std::string> marked, work_trees, outdated;
  for (const std::string_view path : split(text, '\0')) {
    if (!path.empty() && marked.emplace(path).second) work_trees.insert(work_tree_of(path));
  }
  for (const auto& [path, hash] : hashes_) {
    work_trees.insert(work_tree_of(path));
    outdated.insert(path);
  }
  for (const std::string& work_tree : work_trees) {
    edit_index(work_tree, [&](Index& index) {
      for (IndexEntry& entry : index.entries) {
        const std::string path = join_path(work_tree, entry.path);
        if (marked.contains(path)) entry.take_back();
        if (!versions_.contains(work_tree) || !guard_on(path)) continue;
        const auto before = hashes_.find(path);
        const bool is_same =
            (before != hashes_.end() && before->second == entry.hash) || is_current(entry, path);
        is_same ? void(outdated.erase(path)) : void(outdated.insert(path));
      }
      return !marked.empty();
    });
  }
  if (!marked.empty()) std::ignore = ::ftruncate(list_.get(), 0);
  Strings names;
  for (const std::string& path : outdated)
    names.push_back(shell_quote(relative_to(path, spec_.place.workspace)));
  if (!names.empty())
    notices_.push_back({"git-view", cat("git has changed or dropped ", some_of(names),
                                        " in its index, but the files stay as they were; outside, see git "
                                        "status, and take what you want with git restore")});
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
  if (hashes_.empty() || head_before_checkout_ != head()) return std::nullopt;
  Strings names;
  for (const auto& [path, hash] : hashes_)
    names.push_back(shell_quote(relative_to(path, spec_.place.workspace)));
  return Notice{"protected-path", cat("if git complained of ", some_of(names, 3),
                                      ": it cannot replace that in the sandbox, so run it outside")};
}

}  // namespace sbx::git
