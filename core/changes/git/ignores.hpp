#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/base/text.hpp"

namespace sbx::git {

// Which paths git ignores, by gitignore(5). Each file of patterns is read once.
class Ignores {
 public:
  Ignores(std::string workspace, std::string home)
      : workspace_(std::move(workspace)), home_(std::move(home)) {}

  // The topmost of PATH and its directories that a pattern matches, or nothing.
  std::optional<std::string> top_ignored(const std::string& path, bool is_directory);
  // Git does not ignore those, whatever the patterns say.
  bool is_tracked(const std::string& path);

 private:
  struct Pattern {
    std::string glob;  // for a name, or absolute
    bool is_negated = false, needs_directory = false;
  };
  using Patterns = std::vector<Pattern>;

  static void read_patterns(const std::string& file, const std::string& directory, Patterns& patterns);
  const Patterns& patterns_in(const std::string& directory);
  bool matches(const std::string& path, bool is_directory);

  std::string workspace_, home_;
  std::map<std::string, Patterns> patterns_;
  std::map<std::string, std::optional<std::string>> directories_;
  std::optional<std::set<std::string>> tracked_;
};

}  // namespace sbx::git
