#pragma once

#include "core/changes/undo/folding.hpp"
#include "core/changes/undo/store.hpp"

namespace sbx::undo {

// The host's whole file system, in which an entry's path, less its first slash, is looked up without links.
class HostTree : public box::Tree {
 public:
  HostTree() : Tree("/", true) {}
  Version version_at(const std::string& path);
};

inline std::string in_tree(const std::string& path) { return path.substr(1); }

// Whether anything in REPOSITORY but its objects has changed after TIME, other than the paths that IS_OWN.
bool has_been_used(HostTree& host, const std::string& repository, FileTime time,
                   const std::function<bool(const std::string&)>& is_own);

// Fills in what is there now and where things have moved, and drops the entries that are as they were. For a
// run that was killed, DEADLINE is when it wrote last at the latest.
void compare_with_host(Changes& changes, const Store& store, Folding folding,
                       std::optional<FileTime> deadline);

// Whether NOW, which is at PATH, is what the run left for ENTRY, or what it found.
bool is_as_left(const Entry& entry, const Store& store, HostTree& host, const std::string& path,
                const Version& now);
bool is_as_kept(const Entry& entry, const Store& store, HostTree& host, const std::string& path,
                const Version& now);

}  // namespace sbx::undo
