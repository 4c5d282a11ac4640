#include "core/changes/box/tree.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/xattr.h>

#include <array>
#include <tuple>

#include "core/base/error.hpp"
#include "core/sys/beneath.hpp"
#include "core/sys/files.hpp"

namespace sbx::box {
namespace {

constexpr int node_only = O_PATH | O_NOFOLLOW | O_CLOEXEC;

bool copy_bytes(int from, int to) {
  constexpr std::size_t at_once = 1 << 30;
  // The first shares the blocks where the file system can, but does not cross to another.
  ssize_t size = 0;
  while ((size = ::copy_file_range(from, nullptr, to, nullptr, at_once, 0)) > 0) continue;
  if (size == 0) return true;
  while ((size = ::sendfile(to, from, nullptr, at_once)) > 0) continue;
  return size == 0;
}

}  // namespace

std::string parent_in_tree(const std::string& path) {
  return path.substr(0, mentions(path, "/") ? path.rfind('/') : 0);
}

std::string path_in_tree(const std::string& parent, std::string_view name) {
  return parent.empty() ? std::string(name) : cat(parent, '/', name);
}

void hand_over(int directory, const std::string& name) {
  if (struct stat around{}; ::geteuid() == 0 && ::fstat(directory, &around) == 0 && around.st_uid != 0)
    std::ignore = ::fchownat(directory, name.c_str(), around.st_uid, around.st_gid, AT_SYMLINK_NOFOLLOW);
}

std::string name_of(const Fd& node) { return cat("/proc/self/fd/", node.get()); }

Tree::Tree(std::string root, bool may_unlock) : root_(std::move(root)), may_unlock_(may_unlock) {}

Tree::~Tree() {
  may_unlock_ = false;
  for (auto entry = modes_.rbegin(); entry != modes_.rend(); ++entry) {
    const Fd node = open_without_links(AT_FDCWD, join_path(root_, entry->first));
    if (struct stat status{}; ::fstat(node.get(), &status) == 0 && !S_ISLNK(status.st_mode))
      ::chmod(name_of(node).c_str(), entry->second);
  }
}

void Tree::set_mode_at_last(const std::string& path, mode_t permissions) { modes_[path] = permissions; }

void Tree::unlock(const Fd& node, const std::string& path, mode_t needed) {
  struct stat status {};
  if (!may_unlock_ || ::geteuid() == 0 || ::fstat(node.get(), &status) != 0 ||
      (status.st_mode & needed) == needed)
    return;
  if (::chmod(name_of(node).c_str(), status.st_mode | needed) == 0)
    modes_.emplace(path, status.st_mode & 07777);
}

Fd Tree::enter(const Fd& parent, const std::string& path, mode_t needed) {
  Fd directory =
      path.empty()
          ? open_without_links(AT_FDCWD, root_)
          : Fd(::openat(parent.get(), std::string(base_name(path)).c_str(), node_only | O_DIRECTORY));
  if (directory) unlock(directory, path, needed);
  return directory;
}

Fd Tree::directory(const std::string& path, bool to_write) {
  const mode_t needed = S_IRUSR | S_IXUSR | (to_write ? S_IWUSR : 0);
  Fd direct = open_without_links(AT_FDCWD, join_path(root_, path) + "/.");
  if (direct) unlock(direct, path, needed);
  if (direct || errno != EACCES) return direct;
  const Fd parent = path.empty() ? Fd() : directory(parent_in_tree(path));
  return parent || path.empty() ? enter(parent, path, needed) : Fd();
}

Node Tree::node(const std::string& path) {
  const Fd parent = directory(parent_in_tree(path));
  struct stat status {};
  if (!parent ||
      ::fstatat(parent.get(), std::string(base_name(path)).c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0)
    return {};
  const auto real_mode = modes_.find(path);
  return {real_mode == modes_.end() ? status.st_mode : (status.st_mode & S_IFMT) | real_mode->second,
          status.st_ino, status.st_size, file_time(status.st_ctim), file_time(status.st_mtim)};
}

Fd Tree::open_to_read(const std::string& path) {
  const Fd parent = directory(parent_in_tree(path));
  const Fd file(parent ? ::openat(parent.get(), std::string(base_name(path)).c_str(), node_only) : -1);
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) return {};
  if (!S_ISREG(status.st_mode)) {
    errno = S_ISLNK(status.st_mode) ? ELOOP : S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    return {};
  }
  unlock(file, path, S_IRUSR);
  return Fd(::open(name_of(file).c_str(), O_RDONLY | O_CLOEXEC));
}

std::optional<std::string> Tree::link_target(const std::string& path) {
  const Fd parent = directory(parent_in_tree(path));
  return parent ? read_link(join_path(name_of(parent), base_name(path))) : std::nullopt;
}

std::optional<std::string> Tree::content(const std::string& path, std::size_t most) {
  const Fd file = open_to_read(path);
  return file ? read_all(file.get(), most) : link_target(path);
}

void Tree::walk(const std::string& path, const std::function<bool(const std::string&, const Node&)>& visit) {
  std::vector<DirectoryEntry> entries;
  {
    const Fd here = directory(path);
    if (!here || ::access(name_of(here).c_str(), R_OK) != 0)
      throw system_error(cat("read ", join_path(root_, path)), errno, "check its permissions");
    entries = list_directory(name_of(here));
  }
  for (const DirectoryEntry& entry : entries) {
    const std::string inside = path_in_tree(path, entry.name);
    if (const Node found = node(inside); found && visit(inside, found) && found.is_directory())
      walk(inside, visit);
  }
}

bool have_same_content(Tree& one, Tree& other, const std::string& path, const Node& node) {
  if (S_ISLNK(node.mode)) return one.link_target(path) == other.link_target(path);
  if (!S_ISREG(node.mode)) return true;
  const Fd first = one.open_to_read(path), second = other.open_to_read(path);
  std::string left(64 << 10, '\0'), right = left;
  for (;;) {
    const ssize_t size = ::read(first.get(), left.data(), left.size());
    if (size < 0 || ::read(second.get(), right.data(), right.size()) != size ||
        left.compare(0, size, right, 0, size) != 0)
      return false;
    if (size == 0) return true;
  }
}

void copy_node(Tree& from, const std::string& path, const Node& node, int directory,
               const std::string& name) {
  bool is_made = false;
  if (S_ISLNK(node.mode)) {
    const std::optional<std::string> target = from.link_target(path);
    is_made = target && ::symlinkat(target->c_str(), directory, name.c_str()) == 0;
  } else if (S_ISFIFO(node.mode)) {
    is_made = ::mkfifoat(directory, name.c_str(), 0600) == 0 &&
              ::fchmodat(directory, name.c_str(), node.permissions(), AT_SYMLINK_NOFOLLOW) == 0;
  } else if (const Fd source = from.open_to_read(path)) {
    const Fd copy(::openat(directory, name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    // Root's copy must not become a way to run as root.
    const mode_t kept =
        ::geteuid() == 0 ? node.permissions() & ~mode_t{S_ISUID | S_ISGID} : node.permissions();
    is_made = copy && copy_bytes(source.get(), copy.get()) && ::fchmod(copy.get(), kept) == 0;
  }
  if (!is_made) throw system_error("copy " + path, errno);
  const timespec modified{node.modified / 1'000'000'000, node.modified % 1'000'000'000};
  ::utimensat(directory, name.c_str(), std::array{modified, modified}.data(), AT_SYMLINK_NOFOLLOW);
  hand_over(directory, name);
}

bool make_directory_in(int directory, const std::string& name) {
  if (::mkdirat(directory, name.c_str(), 0700) != 0) return false;
  hand_over(directory, name);
  return true;
}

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
