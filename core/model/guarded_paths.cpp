#include "core/model/guarded_paths.hpp"

#include "core/base/path.hpp"

namespace sbx {

const GuardedPaths::Pattern* GuardedPaths::pattern_for(const std::string& path) const {
  const Pattern* found = nullptr;
  for (const Pattern& pattern : patterns) {
    if ((found != nullptr && found->denies) || !glob_matches(base_name(pattern.text), base_name(path)) ||
        !pattern_covers(pattern.text, path))
      continue;
    const bool is_spared = pattern.denies && pattern.origin.layer == Layer::profile &&
                           (contains(spared_by_profile, base_name(path)) || is_directory(path));
    if (!is_spared) found = &pattern;
  }
  return found;
}

}  // namespace sbx
