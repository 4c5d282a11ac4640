#pragma once

#include <string>

#include "core/base/text.hpp"

namespace sbx::net {

// The path of a request or of a rule. Servers read one path in different ways, so a rule must match it both
// at its face value and as the most lenient server takes it.
struct RequestPath {
  // TARGET starts with a slash. Throws for one that servers could take to leave its directory.
  explicit RequestPath(std::string_view target);

  // In this one, * stands for part of a segment, and ** for any number of segments.
  bool matches(const RequestPath& request) const;

  std::string
      canonical;      // with no dot segment, needless escape or second slash at its start: this is sent on
  std::string query;  // with its question mark
  Strings literal;    // the segments of that, decoded once
  // Decoded as often as they change, with \ for a slash, and without empty segments, ;parameters or what
  // follows a ? or #.
  Strings lenient;
};

// In PATTERN, * stands for any text.
bool wildcard_matches(std::string_view pattern, std::string_view text);

}  // namespace sbx::net
