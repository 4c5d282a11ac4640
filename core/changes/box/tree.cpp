#include "core/changes/box/tree.hpp"

#include <fcntl.h>
#include <sys/xattr.h>

#include <sys/sysmacros.h>
#include <array>
#include <cstring>
#include <tuple>

#include "core/base/error.hpp"
#include "core/sys/beneath.hpp"
#include "core/sys/files.hpp"

namespace sbx::box {
namespace {

constexpr int node_only = O_PATH | O_NOFOLLOW | O_CLOEXEC;

// A large job takes long enough for somebody to edit a file. Our own work changes the ctime of hard links.
void check_unchanged(Tree& host, const std::string& path, const Node& old) {
  const Node now = host.node(path);
  if (now.inode != old.inode || (!now.is_directory() && now.modified != old.modified))
    throw Error("it has changed on the host meanwhile");
}

void remove_node(Tree& host, const std::string& path, const Node& old, const Fd& parent) {
  check_unchanged(host, path, old);
  if (!old) return;
  host.announce(FileWrite::Kind::remove, path);
  if (::unlinkat(parent.get(), std::string(base_name(path)).c_str(), old.is_directory() ? AT_REMOVEDIR : 0) ==
      0)
    return host.forget_mode(path);
  throw errno == ENOTEMPTY ? Error("on the host, it holds files that have not been deleted")
                           : system_error("delete it", errno);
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

Tree::Tree(std::string root, bool may_unlock)
    : root_(std::move(root)), may_unlock_(may_unlock && ::geteuid() != 0) {}

Tree::~Tree() {
  may_unlock_ = false;
  for (auto entry = modes_.rbegin(); entry != modes_.rend(); ++entry) {
    const Fd node = open_without_links(AT_FDCWD, join_path(root_, entry->first));
    if (struct stat status{}; ::fstat(node.get(), &status) == 0 && !S_ISLNK(status.st_mode))
      ::chmod(name_of(node).c_str(), entry->second);
  }
}

void Tree::announce(FileWrite::Kind kind, const std::string& path, const std::string& source) const {
  if (observer) observer({kind, join_path(root_, path), source.empty() ? source : join_path(root_, source)});
}

void Tree::set_mode_at_last(const std::string& path, mode_t permissions) {
  announce(FileWrite::Kind::mode, path);
  modes_[path] = permissions;
}

void Tree::unlock(const Fd& node, const std::string& path, mode_t needed) {
  struct stat status {};
  if (!may_unlock_ || ::fstat(node.get(), &status) != 0 || (status.st_mode & needed) == needed) return;
  announce(FileWrite::Kind::mode, path);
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
  struct statx status {};
  if (!parent || ::statx(parent.get(), std::string(base_name(path)).c_str(), AT_SYMLINK_NOFOLLOW,
                         STATX_BASIC_STATS | STATX_BTIME, &status) != 0)
    return {};
  const auto real_mode = modes_.find(path);
  return {
      .mode = real_mode == modes_.end() ? status.stx_mode : (status.stx_mode & S_IFMT) | real_mode->second,
      .inode = status.stx_ino,
      .size = static_cast<std::int64_t>(status.stx_size),
      .changed = file_time(status.stx_ctime),
      .modified = file_time(status.stx_mtime),
      .born = (status.stx_mask & STATX_BTIME) != 0 ? file_time(status.stx_btime) : 0,
      .device = makedev(status.stx_dev_major, status.stx_dev_minor),
      .links = status.stx_nlink,
      .owner = status.stx_uid,
      .group = status.stx_gid};
}

Fd Tree::open_to_read(const std::string& path) {
  const Fd parent = directory(parent_in_tree(path));
  const std::string name(base_name(path));
  struct stat status {};
  const auto is_regular = [&status](int result) {
    if (result == 0 && !S_ISREG(status.st_mode))
      errno = S_ISLNK(status.st_mode) ? ELOOP : S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    return result == 0 && S_ISREG(status.st_mode);
  };
  // Before, since merely to open a FIFO wakes its writer; and after, since it may have been swapped.
  if (!parent || !is_regular(::fstatat(parent.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW))) return {};
  Fd file(::openat(parent.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (file || errno != EACCES || !may_unlock_)
    return file && is_regular(::fstat(file.get(), &status)) ? std::move(file) : Fd();
  // Only for the moment: the file may have other names, by which its mode is looked at.
  const Fd locked(::openat(parent.get(), name.c_str(), node_only));
  if (!is_regular(::fstat(locked.get(), &status)) ||
      ::chmod(name_of(locked).c_str(), status.st_mode | S_IRUSR) != 0)
    return {};
  file = Fd(::open(name_of(locked).c_str(), O_RDONLY | O_CLOEXEC));
  ::chmod(name_of(locked).c_str(), status.st_mode);
  return file;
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
  return !S_ISREG(node.mode) || have_same_bytes(one.open_to_read(path), other.open_to_read(path));
}

bool have_same_bytes(const Fd& first, const Fd& second) {
  std::array<char, 64 << 10> left, right;
  for (;;) {
    const ssize_t size = ::read(first.get(), left.data(), left.size());
    if (size < 0 || ::read(second.get(), right.data(), right.size()) != size ||
        std::memcmp(left.data(), right.data(), size) != 0)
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

void replace_node(Tree& host, const std::string& path, const Node& old, const Node& wanted,
                  const std::string& draft, const MakeNode& make) {
  const Fd parent = host.directory(parent_in_tree(path), true);
  if (!parent && (errno == ELOOP || errno == ENOTDIR))
    throw Error("on the host, a link or a file is in place of its directory");
  if (!parent) throw system_error("enter its directory", errno);
  const std::string name(base_name(path));
  // Left by a job that was cut short.
  ::unlinkat(parent.get(), draft.c_str(), 0);
  if (!wanted) return remove_node(host, path, old, parent);
  if (wanted.is_directory() && !old.is_directory()) {
    remove_node(host, path, old, parent);
    host.announce(FileWrite::Kind::create, path);
    if (!make_directory_in(parent.get(), name)) throw system_error("make it", errno);
  }
  if (wanted.is_directory()) return host.set_mode_at_last(path, wanted.permissions());
  try {
    host.announce(FileWrite::Kind::create, path_in_tree(parent_in_tree(path), draft));
    make(parent.get(), draft);
    old.is_directory() ? remove_node(host, path, old, parent) : check_unchanged(host, path, old);
    host.announce(FileWrite::Kind::move, path);
    if (::renameat(parent.get(), draft.c_str(), parent.get(), name.c_str()) != 0)
      throw system_error("replace it", errno);
    host.forget_mode(path);
  } catch (const Error&) {
    ::unlinkat(parent.get(), draft.c_str(), 0);
    throw;
  }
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
