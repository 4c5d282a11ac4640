#include "backends/landlock/moved.hpp"

#include "core/base/path.hpp"

namespace sbx::landlock {
namespace {

// Wherever FROM stands as a whole path, or as the start of one.
std::string with_path_moved(std::string text, const std::string& from, const std::string& to) {
  constexpr std::string_view bounds = " \t\n\"'`:;=,()<>|&";
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + 1)) {
    const std::size_t end = at + from.size();
    if ((at > 0 && !contains(bounds, text[at - 1])) ||
        (end < text.size() && text[end] != '/' && !contains(bounds, text[end])))
      continue;
    text.replace(at, from.size(), to);
    at += to.size() - 1;
  }
  return text;
}

}  // namespace

SandboxSpec moved_to_copies(SandboxSpec spec) {
  std::vector<PathRule>& rules = spec.files.rules;
  for (const HeldDirectory& held : spec.held) {
    bool is_directory = true;
    for (PathRule& rule : rules) {
      if (rule.path == held.path) is_directory = rule.is_directory;
      if (is_within(rule.path, held.path) && (rule.access == Access::write || rule.access == Access::protect))
        rule.access = Access::read;
    }
    rules.insert(std::ranges::lower_bound(rules, held.copy, TreeOrder(), &PathRule::path),
                 {held.copy, Access::write, is_directory});
    for (std::string& word : spec.argv) word = with_path_moved(word, held.path, held.copy);
    for (auto& [name, value] : spec.environment) value = with_path_moved(value, held.path, held.copy);
    if (!is_within(spec.place.directory, held.path)) continue;
    spec.environment["PWD"] = spec.place.directory.replace(0, held.path.size(), held.copy);
  }
  return spec;
}

}  // namespace sbx::landlock
