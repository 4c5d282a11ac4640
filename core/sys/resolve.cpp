#include "core/sys/resolve.hpp"

#include <cerrno>

#include "core/base/path.hpp"
#include "core/sys/files.hpp"

namespace sbx {

ResolvedPath resolve(std::string_view path) {
  constexpr std::size_t most_links = 40;
  ResolvedPath result{.state = ResolvedPath::State::found, .path = "/", .mode = S_IFDIR};
  std::string rest(path);
  while (!rest.empty()) {
    const std::size_t slash = std::min(rest.find('/'), rest.size());
    const std::string name = rest.substr(0, slash);
    rest.erase(0, slash + 1);
    if (name.empty() || name == ".") continue;
    if (name == "..") {
      result.path = std::string(parent_path(result.path));
      continue;
    }
    std::string next = join_path(result.path, name);
    const auto status = link_status_of(next);
    if (!status && errno == EACCES) {
      result.state = ResolvedPath::State::blocked;
      break;
    }
    if (!status || result.links.size() > most_links) {
      result.state = ResolvedPath::State::missing;
      result.path = rest.empty() ? next : absolute_path(join_path(next, rest), "/");
      break;
    }
    if (S_ISLNK(status->st_mode)) {
      const std::string target = read_link(next).value_or(name);
      rest = cat(target, '/', rest);
      if (target.starts_with('/')) result.path = "/";
      result.links.push_back({std::move(next), target});
    } else {
      result.path = std::move(next);
      result.mode = status->st_mode;
    }
  }
  return result;
}

}  // namespace sbx
