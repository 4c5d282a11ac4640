#include "policy/sandbox/extras.hpp"

#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "policy/tools/system.hpp"

namespace sbx {

bool is_off_limits(const std::string& path, const HomePaths& home) {
  const auto holds = [&path](std::string_view other) { return is_within(other, path); };
  return home.is_sensitive(path) || is_within(path, "/proc") || is_within(path, "/dev") || holds("/run") ||
         std::ranges::any_of(known::scratch_directories, holds);
}

bool Extras::is_within_ceiling(std::string_view path) const {
  return !readable_ || std::ranges::any_of(*readable_, [path](const std::string& pattern) {
    return pattern_covers(pattern, path);
  });
}

bool Extras::offer(const ResolvedPath& target) const {
  if (!target.found() || is_off_limits(target.path, home) || !is_within_ceiling(target.path) ||
      view.passes_writable_link(target))
    return false;
  view.offer(target);
  return true;
}

void Extras::offer_certificates(std::string_view path) const {
  const ResolvedPath file = view.resolve(path);
  const std::string text = view.covers(file.path) ? "" : read_file(file.path, 8 << 20).value_or("");
  if (mentions(text, "BEGIN CERTIFICATE") && !mentions(text, "PRIVATE KEY")) offer(file);
}

}  // namespace sbx
