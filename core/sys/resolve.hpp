#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "core/model/sandbox_spec.hpp"

namespace sbx {

struct ResolvedPath {
  enum class State {
    found,
    missing,  // path is where it would be
    blocked,  // path is a directory on the way that may not be searched
  };

  State state = State::missing;
  std::string path;
  mode_t mode = 0;
  std::vector<Link> links;  // those followed

  bool found() const { return state == State::found; }
};

// Like realpath(3) for an absolute path, but tells the way it took and where it stopped.
ResolvedPath resolve(std::string_view path);

// While one of these lives, resolve() looks at each directory only once.
class DirectoryMemory {
 public:
  DirectoryMemory();
  DirectoryMemory(const DirectoryMemory&) = delete;
  DirectoryMemory& operator=(const DirectoryMemory&) = delete;
  ~DirectoryMemory();
};

}  // namespace sbx
