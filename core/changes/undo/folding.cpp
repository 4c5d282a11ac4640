#include "core/changes/undo/folding.hpp"

#include <algorithm>
#include <array>

namespace sbx::undo {

bool Folding::has(const std::string& path) const { return changes_.entries.contains(path) || exists(path); }

std::string Folding::repository_of(const std::string& path, bool is_directory) {
  if (path == "/") return {};
  if (!is_directory) return repository_of(std::string(parent_path(path)), true);
  if (const auto known = repositories_.find(path); known != repositories_.end()) return known->second;
  std::string found = repository_of(std::string(parent_path(path)), true);
  // A bare one may have any name.
  const auto has_part = [&](const char* name) { return has(join_path(path, name)); };
  if (found.empty() &&
      (base_name(path) == ".git" || std::ranges::all_of(std::array{"HEAD", "objects", "refs"}, has_part)))
    found = path;
  return repositories_[path] = found;
}

bool Folding::is_bulk(const std::string& path) {
  return ignores_.top_ignored(std::string(parent_path(path)), true) ||
         is_git_object(path, repository_of(path, false));
}

std::string Folding::fold_of(const std::string& path, const Entry& entry) {
  const std::string& repository = entry.repository;
  const bool is_directory = is_directory_entry(entry);
  if (const auto top =
          ignores_.top_ignored(repository.empty() ? path : repository, is_directory || !repository.empty()))
    return repository.empty() && entry.before.node && ignores_.is_tracked(path) ? "" : *top;
  if (repository.empty() || is_directory) return repository;
  const std::string_view name = relative_to(path, repository);
  const bool is_telling = name.starts_with("refs/") || name == "HEAD" || name == "config" ||
                          (name.starts_with("hooks/") && !name.ends_with(".sample"));
  return is_telling ? "" : repository;
}

void Folding::fold(Changes& changes) {
  // A few ignored files, such as .env, say more by their names than by their number.
  constexpr int most_named = 3;
  std::map<std::string, int> loose;
  for (auto& [path, entry] : changes.entries) {
    entry.folded_into = fold_of(path, entry);
    if (entry.folded_into == path && !is_directory_entry(entry)) ++loose[std::string(parent_path(path))];
  }
  for (auto& [path, entry] : changes.entries) {
    if (entry.folded_into != path || is_directory_entry(entry)) continue;
    const std::string parent(parent_path(path));
    entry.folded_into = loose[parent] > most_named ? parent : "";
  }
}

}  // namespace sbx::undo
