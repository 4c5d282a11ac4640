#pragma once

#include <functional>
#include <vector>

#include "core/changes/undo/recorder.hpp"

namespace sbx::undo {

// Whether PATH is within one of PATHS, or there are none.
inline bool is_chosen(const std::string& path, const Strings& paths) {
  return paths.empty() || is_within_any(path, paths);
}

// What has happened within PATHS. A directory's rename stands for those of all in it. What git ignores or
// keeps for itself is summed up, unless PATHS lead into it.
std::vector<FileChange> list_changes(const Changes& changes, const Strings& paths = {});

// Sums up by directory, from the deepest, until there are at most MOST.
void sum_up(std::vector<FileChange>& list, std::size_t most);

// Relative to WORKSPACE, where it lies there.
std::string shown_path(const std::string& path, const std::string& workspace);

// Gives SINK each file's part, but for those that are summed up and git's own. Gives the paths whose content
// is not at hand.
Strings write_patch(const Recording& recording, const Strings& paths, const std::string& workspace,
                    const std::function<void(const std::string& path, const std::string& part)>& sink);

}  // namespace sbx::undo
