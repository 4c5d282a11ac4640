#include "core/sys/beneath.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <climits>
#include <cstdio>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

constexpr int path_only = O_PATH | O_NOFOLLOW | O_CLOEXEC;

Fd open_step_by_step(int directory, const std::string& path) {
  Fd current(::openat(directory, path.starts_with('/') ? "/" : ".", path_only));
  for (const std::string_view name : split(path, '/')) {
    if (current && !name.empty()) current = Fd(::openat(current.get(), std::string(name).c_str(), path_only));
  }
  return current;
}

Fd open_if_type(int directory, const std::string& path, mode_t type) {
  Fd node = open_without_links(directory, path);
  struct stat status {};
  return node && ::fstat(node.get(), &status) == 0 && (status.st_mode & S_IFMT) == type ? std::move(node)
                                                                                        : Fd();
}

Fd place_parent(int directory, std::string_view path) {
  return place_directory(directory, parent_path(path));
}

// Another run may be placing the same node at this moment, and may have mounted on it already.
Fd place_node(int directory, std::string_view path, mode_t type) {
  if (Fd node = open_if_type(directory, std::string(path), type)) return node;
  if (path == ".") throw system_error("enter a private directory", errno);
  const Fd parent = place_parent(directory, path);
  const std::string name(base_name(path));
  const auto make = [&] {
    return type == S_IFDIR ? ::mkdirat(parent.get(), name.c_str(), 0755)
                           : ::mknodat(parent.get(), name.c_str(), S_IFREG | 0644, 0);
  };
  int failure = make() == 0 ? 0 : errno;
  if (Fd node = open_if_type(parent.get(), name, type)) return node;
  if (failure == EEXIST) failure = remove_tree_at(parent.get(), name) && make() == 0 ? 0 : errno;
  if (Fd node = open_if_type(parent.get(), name, type)) return node;
  throw system_error(cat("make ", path), failure);
}

// Made beside its place and renamed, so that a concurrent run never finds it missing or half written.
template <typename Make>
void swap_in(int parent, std::string_view path, Make make) {
  const std::string name(base_name(path));
  const std::string draft = cat(".sbx-", random_hex(4));
  const auto rename = [&] { return ::renameat(parent, draft.c_str(), parent, name.c_str()) == 0; };
  if (make(draft.c_str()) && (rename() || (remove_tree_at(parent, name) && rename()))) return;
  const int reason = errno;
  ::unlinkat(parent, draft.c_str(), 0);
  throw system_error(cat("make ", path), reason);
}

}  // namespace

Fd open_without_links(int directory, const std::string& path) {
  open_how how{.flags = path_only, .mode = 0, .resolve = RESOLVE_NO_SYMLINKS};
  Fd node(static_cast<int>(::syscall(__NR_openat2, directory, path.c_str(), &how, sizeof how)));
  // Seccomp filters, ours among them, may withhold openat2.
  return node || (errno != ENOSYS && errno != EPERM) ? std::move(node) : open_step_by_step(directory, path);
}

Fd place_directory(int directory, std::string_view path) { return place_node(directory, path, S_IFDIR); }

Fd place_empty_file(int directory, std::string_view path) { return place_node(directory, path, S_IFREG); }

void place_file(int directory, std::string_view path, std::string_view content) {
  const Fd parent = place_parent(directory, path);
  const std::string name(base_name(path));
  const Fd present(::openat(parent.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (present && read_all(present.get(), content.size()) == content) return;
  swap_in(parent.get(), path, [&](const char* draft) {
    const Fd file(::openat(parent.get(), draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
    return file && write_all(file.get(), content);
  });
}

void place_link(int directory, std::string_view path, const std::string& target) {
  const Fd parent = place_parent(directory, path);
  const std::string name(base_name(path));
  std::array<char, PATH_MAX> present;
  const ssize_t length = ::readlinkat(parent.get(), name.c_str(), present.data(), present.size());
  if (length >= 0 && std::string_view(present.data(), length) == target) return;
  if (length < 0 && ::symlinkat(target.c_str(), parent.get(), name.c_str()) == 0) return;
  swap_in(parent.get(), path,
          [&](const char* draft) { return ::symlinkat(target.c_str(), parent.get(), draft) == 0; });
}

}  // namespace sbx
