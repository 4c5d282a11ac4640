#pragma once

#include <map>
#include <string>

#include "core/changes/git/ignores.hpp"
#include "core/changes/undo/store.hpp"

namespace sbx::undo {

// Tells git's own files and those that it ignores from the ones that people write.
class Folding {
 public:
  // CHANGES may know of a repository that is gone.
  Folding(std::string workspace, std::string home, const Changes& changes)
      : ignores_(std::move(workspace), std::move(home)), changes_(changes) {}

  // The topmost of git's directories that PATH is in, or is; else empty.
  std::string repository_of(const std::string& path, bool is_directory);
  // Git's objects, and all in a directory that it ignores.
  bool is_bulk(const std::string& path);
  // Sets each entry's folded_into. Git's refs, hooks and config stand for themselves.
  void fold(Changes& changes);

 private:
  bool has(const std::string& path) const;
  std::string fold_of(const std::string& path, const Entry& entry);

  git::Ignores ignores_;
  const Changes& changes_;
  std::map<std::string, std::string> repositories_;  // by directory
};

inline bool is_directory_entry(const Entry& entry) {
  return entry.after.node.is_directory() || entry.before.node.is_directory();
}
inline bool is_git_index(std::string_view path, const Entry& entry) {
  return !entry.repository.empty() && base_name(path) == "index";
}
inline bool is_git_object(const std::string& path, std::string_view repository) {
  return !repository.empty() && mentions(path.substr(repository.size()) + '/', "/objects/");
}

}  // namespace sbx::undo
