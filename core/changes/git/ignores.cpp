#include "core/changes/git/ignores.hpp"

#include "core/base/path.hpp"
#include "core/changes/git/config.hpp"
#include "core/changes/git/index.hpp"
#include "core/changes/git/repository.hpp"
#include "core/sys/files.hpp"

namespace sbx::git {

void Ignores::read_patterns(const std::string& file, const std::string& directory, Patterns& patterns) {
  const std::string text = read_file(file).value_or("");
  for (std::string_view line : split(text, '\n')) {
    if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
    while ((line.ends_with(' ') && !line.ends_with("\\ ")) || line.ends_with('\r')) line.remove_suffix(1);
    if (line.empty() || line.starts_with('#')) continue;
    Pattern pattern{.is_negated = line.starts_with('!'), .needs_directory = line.ends_with('/')};
    line.remove_prefix(pattern.is_negated ? 1 : 0);
    line.remove_suffix(pattern.needs_directory ? 1 : 0);
    pattern.glob = !mentions(line, "/") ? std::string(line)
                                        : cat(escape_glob(directory), line.starts_with('/') ? "" : "/", line,
                                              line.ends_with("/**") ? "/*" : "");
    patterns.push_back(std::move(pattern));
  }
}

const Ignores::Patterns& Ignores::patterns_in(const std::string& directory) {
  const auto [found, is_new] = patterns_.try_emplace(directory);
  if (!is_new) return found->second;
  if (const auto repository = directory == workspace_ ? find_repository(workspace_) : std::nullopt) {
    std::string users = join_path(home_, ".config/git/ignore");
    for (const ConfigEntry& entry : read_config(join_path(home_, ".gitconfig"))) {
      if (entry.is("core", "excludesfile") && entry.value)
        users = setting_path(*entry.value, home_, workspace_);
    }
    for (const std::string& file : {users, join_path(repository->common_dir, "info/exclude")})
      read_patterns(file, directory, found->second);
  }
  read_patterns(join_path(directory, ".gitignore"), directory, found->second);
  return found->second;
}

// The nearest file decides, and in that the last line.
bool Ignores::matches(const std::string& path, bool is_directory) {
  for (std::string_view above = parent_path(path); is_within(above, workspace_); above = parent_path(above)) {
    const Patterns& patterns = patterns_in(std::string(above));
    for (auto one = patterns.rbegin(); one != patterns.rend(); ++one) {
      const bool fits = one->glob.starts_with('/') ? pattern_covers(one->glob, path) &&
                                                         (one->glob.ends_with("/**/*") ||
                                                          !pattern_covers(one->glob, parent_path(path)))
                                                   : glob_matches(one->glob, base_name(path));
      if (fits && (is_directory || !one->needs_directory)) return !one->is_negated;
    }
    if (above == "/") break;
  }
  return false;
}

std::optional<std::string> Ignores::top_ignored(const std::string& path, bool is_directory) {
  if (workspace_.empty() || !is_below(path, workspace_)) return std::nullopt;
  const std::string parent(parent_path(path));
  if (!directories_.contains(parent)) directories_.emplace(parent, top_ignored(parent, true));
  if (const std::optional<std::string>& above = directories_[parent]) return above;
  return matches(path, is_directory) ? std::optional(path) : std::nullopt;
}

bool Ignores::is_tracked(const std::string& path) {
  if (tracked_) return tracked_->contains(path);
  tracked_.emplace();
  const std::optional<Repository> repository = find_repository(workspace_);
  const std::string bytes =
      repository ? read_file(join_path(repository->git_dir, "index"), 256 << 20).value_or("") : "";
  std::optional<Index> index = parse_index(bytes, 20);
  if (!index) index = parse_index(bytes, 32);
  for (const IndexEntry& entry : index ? std::move(index->entries) : std::vector<IndexEntry>())
    tracked_->insert(join_path(workspace_, entry.path));
  return tracked_->contains(path);
}

}  // namespace sbx::git
