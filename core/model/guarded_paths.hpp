#pragma once

#include <tuple>
#include "core/base/text.hpp"
#include "core/model/origin.hpp"
#include "core/sys/files.hpp"

namespace sbx {

enum class Cover { was_there, made, impossible };

// What the rules of a view do not hold by themselves: paths that may appear during the run.
struct GuardedPaths {
  struct Pattern {
    std::string text;
    bool denies = false;  // else it protects
    Origin origin;

    auto fields() { return std::tie(text, denies, origin); }
  };

  std::vector<Pattern> patterns;  // wildcards, and paths that are not there yet
  Strings searched;               // the directories in which those could match
  Strings spared_by_profile;
  // The command could make such a path too, so its writes are traced to tell who did.
  bool traces_writes = false;
  FileTime planned = precise_now();

  // One whose last name PATH matches, or null. A denial comes first.
  const Pattern* pattern_for(const std::string& path) const;
};

}  // namespace sbx
