#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <tuple>
#include <unordered_set>
#include <vector>

namespace sbx {

// A symbolic link on the way to a file.
struct Link {
  std::string path;
  std::string target;

  auto fields() { return std::tie(path, target); }
};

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

// The same for many paths at one time: it looks at each directory only once.
class PathResolver {
 public:
  ResolvedPath operator()(std::string_view path) const;

 private:
  std::optional<mode_t> type_of(const std::string& path) const;

  mutable std::unordered_set<std::string> directories_;
};

}  // namespace sbx
