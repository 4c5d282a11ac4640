#include "core/sys/resolve.hpp"

#include <cerrno>
#include <unordered_set>

#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "core/sys/files.hpp"

namespace sbx {

std::optional<mode_t> PathResolver::type_of(const std::string& path) const {
  if (directories_.contains(path)) return S_IFDIR;
  const auto status = link_status_of(path);
  if (!status) return std::nullopt;
  if (S_ISDIR(status->st_mode)) directories_.insert(path);
  return status->st_mode & S_IFMT;
}

ResolvedPath resolve(std::string_view path) { return PathResolver()(path); }

ResolvedPath PathResolver::operator()(std::string_view path) const {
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
    const std::optional<mode_t> type = type_of(next);
    if (!type && errno == EACCES) {
      result.state = ResolvedPath::State::blocked;
      break;
    }
    if (!type || result.links.size() > most_links) {
      result.state = ResolvedPath::State::missing;
      result.path = rest.empty() ? next : absolute_path(join_path(next, rest), "/");
      break;
    }
    if (S_ISLNK(*type)) {
      const std::string target = read_link(next).value_or(name);
      rest = cat(target, '/', rest);
      if (target.starts_with('/')) result.path = "/";
      result.links.push_back({std::move(next), target});
    } else {
      result.path = std::move(next);
      result.mode = *type;
    }
  }
  return result;
}

}  // namespace sbx
