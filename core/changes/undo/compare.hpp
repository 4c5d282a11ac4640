#pragma once

#include "core/changes/git/ignores.hpp"
#include "core/changes/undo/store.hpp"

namespace sbx::undo {

// The host's whole file system, in which an entry's path, less its first slash, is looked up without links.
class HostTree : public box::Tree {
 public:
  HostTree() : Tree("/", true) {}
  Version version_at(const std::string& path);
};

inline std::string in_tree(const std::string& path) { return path.substr(1); }

// The topmost .git that PATH is in, or is.
std::optional<std::string> git_directory_of(std::string_view path);
bool is_git_index(std::string_view path);
// As Entry::folded_into. Git's refs, hooks and config stand for themselves.
std::string fold_of(const std::string& path, bool is_directory, git::Ignores& ignores);

// Fills in what is there now and where things have moved, and drops the entries that are as they were. For a
// run that was killed, DEADLINE is when it wrote last at the latest.
void compare_with_host(Changes& changes, const Store& store, git::Ignores& ignores,
                       std::optional<FileTime> deadline);

// Whether NOW, which is at PATH, is what the run left for ENTRY, or what it found.
bool is_as_left(const Entry& entry, const Store& store, HostTree& host, const std::string& path,
                const Version& now);
bool is_as_kept(const Entry& entry, const Store& store, HostTree& host, const std::string& path,
                const Version& now);

}  // namespace sbx::undo
