#pragma once

#include "core/base/text.hpp"

namespace sbx {

struct GlobMatches {
  Strings paths;
  // Directories that could hold a match but cannot be listed, or lie too deep for a path to name.
  Strings unsearchable;
};

// The matches of each absolute pattern, found in one walk that enters only directories that could hold
// one. A matching directory stands for all below it. A pattern without wildcards matches itself, even
// where it does not exist; "**" follows no links.
// SEARCHED gets the directories that were listed.
std::vector<GlobMatches> expand_globs(const Strings& patterns, Strings* searched = nullptr);

}  // namespace sbx
