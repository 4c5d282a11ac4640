#include "core/box/overlay.hpp"

#include <sys/xattr.h>

namespace sbx::box {
namespace {

constexpr const char* opaque_mark = "user.overlay.opaque";
constexpr const char* origin_mark = "user.overlay.origin";

}  // namespace

bool is_opaque(Tree& upper, const std::string& path) {
  const Fd directory = upper.directory(path);
  char value = 0;
  return directory && ::getxattr(name_of(directory).c_str(), opaque_mark, &value, 1) == 1 && value == 'y';
}

bool lies_in_opaque(Tree& upper, const std::string& path) {
  for (std::string above = parent_in_tree(path); !above.empty(); above = parent_in_tree(above)) {
    if (is_opaque(upper, above)) return true;
  }
  return false;
}

bool make_opaque(Tree& upper, const std::string& path) {
  return ::setxattr(name_of(upper.directory(path)).c_str(), opaque_mark, "y", 1, 0) == 0;
}

bool hides_host(Tree& upper, const std::string& path, const Node& node) {
  return !node.is_directory() || is_opaque(upper, path);
}

bool was_copied_up(Tree& upper, const std::string& path) {
  const Fd node = upper.node(path).is_directory() ? upper.directory(path) : upper.open_to_read(path);
  return node && ::getxattr(name_of(node).c_str(), origin_mark, nullptr, 0) >= 0;
}

}  // namespace sbx::box
