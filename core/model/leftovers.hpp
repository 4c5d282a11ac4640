#pragma once

#include <tuple>

#include "core/base/text.hpp"

namespace sbx {

// Where the command may write what only looks as if it reached the host.
struct WatchList {
  Strings paths;     // with all that is below them
  Strings skipped;   // caches and the like
  std::string home;  // its dot files count only if PATHS has them
  Strings compared;  // by content: the overlays that are discarded

  auto fields() { return std::tie(paths, skipped, home, compared); }
};

// What init finds when the command has ended.
struct Leftovers {
  Strings in_scratch;         // what it has written at the watched paths
  Strings discarded;          // what it has changed at the compared ones
  Strings killed;             // the names of the processes that were still running
  bool lacked_route = false;  // it failed, and had tried an address outside its private network

  auto fields() { return std::tie(in_scratch, discarded, killed, lacked_route); }
};

}  // namespace sbx
