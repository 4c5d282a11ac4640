#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/model/origin.hpp"
#include "core/sys/caller.hpp"

// From paths as users write them to the absolute patterns of FilesystemPolicy, and from those to files.
namespace sbx::config {

// Who asks, and where.
struct Context {
  const Caller& caller;
  const Place& place;
};

// The patterns that TEXT stands for: none if it needs a workspace and there is none. What exists under its
// literal name is taken literally. A path that RESTRICTS keeps its meaning as a glob as well, or a file
// named "*.pem" would switch the rule off.
Strings path_patterns(std::string_view text, bool restricts, const Origin& origin, const Context& context);
// For a key that names one file, and so knows no globs. Empty if it needs a workspace and there is none.
std::string plain_path(std::string_view text, const Origin& origin, const Context& context);

// Whether TEST holds for a file that PATTERN matches. A pattern without wildcards need not exist.
bool any_match(std::string_view pattern, const std::function<bool(const std::string&)>& test);

// PATH with every link in it resolved, as far as it exists. Empty if a link leads nowhere.
std::string resolve_links(const std::string& path);
// PATTERN with those links before its first wildcard resolved that FOLLOW accepts.
std::string resolve_pattern(std::string_view pattern, const std::function<bool(const std::string&)>& follow);

}  // namespace sbx::config
