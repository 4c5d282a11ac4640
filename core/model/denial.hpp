#pragma once

#include <tuple>

#include "core/base/text.hpp"

namespace sbx {

// Something that the sandbox kept from the command and the host would have given it, and how to allow that.
struct Denial {
  std::string action;   // "read", "write", "connect", "request" or "variable"
  std::string subject;  // a file, the directory of several, a socket, a host or a variable
  Strings names;        // some of the files in that directory
  std::size_t count = 1;
  Strings programs;
  std::string reason;

  // The policy key, and its entries, that would allow it. Empty where there is none.
  std::string key;
  Strings entries;
  std::string other_cure;

  bool is_sensitive = false;     // to allow it would show credentials, or let code out
  bool was_only_sought = false;  // the command asked whether it exists, and no more

  // The options of `sbx run` that add those entries.
  Strings flags() const;
  // The same as a line of TOML.
  std::string policy_line() const;

  auto fields() {
    return std::tie(action, subject, names, count, programs, reason, key, entries, other_cure, is_sensitive,
                    was_only_sought);
  }
};

// What --explain has found.
struct Explanation {
  std::vector<Denial> denials;
  Strings withheld_variables;
  bool covers_files = false;
  std::int64_t overlooked = 0;  // hidden files that a successful command seems not to have needed

  auto fields() { return std::tie(denials, withheld_variables, covers_files, overlooked); }
};

// "read /data (2 files: a, b), by cat: not visible in the sandbox"
std::string headline_of(const Denial& denial);
// That, and the advice.
Strings lines_of(const Denial& denial);
Strings lines_of(const Explanation& explanation, bool has_succeeded);

}  // namespace sbx
