#include "core/inside/mounts.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cstring>

#include "core/base/path.hpp"
#include "core/inside/host_faults.hpp"
#include "core/model/backend.hpp"
#include "core/sys/beneath.hpp"
#include "core/sys/mount_calls.hpp"

namespace sbx::native {
namespace {

constexpr std::uint64_t inert = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;
// A masked directory can be searched, so that what is below it is "not there" rather than forbidden.
constexpr mode_t masked_directory_mode = 0111;

Fd clone_tree(int directory, const std::string& name) {
  return sys::open_tree(
      directory, name.c_str(),
      OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | sys::at_recursive | AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW);
}

bool set_attributes(int mount, std::uint64_t attributes, unsigned depth = sys::at_recursive) {
  return sys::mount_setattr(mount, "", AT_EMPTY_PATH | depth, {.attr_set = attributes});
}

Fd read_only_clone(int source) {
  Fd mount = clone_tree(source, "");
  return mount && set_attributes(mount.get(), MOUNT_ATTR_RDONLY) ? std::move(mount) : Fd();
}

bool attach(int mount, int directory, const char* name = "") {
  return sys::move_mount(mount, "", directory, name, MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

Fd new_file_system(const char* type, std::uint64_t attributes,
                   const std::vector<std::pair<const char*, const char*>>& options = {}) {
  const Fd context = sys::fsopen(type);
  if (!context || !sys::fsconfig(context, FSCONFIG_SET_STRING, "source", type)) return {};
  for (const auto& [key, value] : options) {
    if (!sys::fsconfig(context, value != nullptr ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG, key, value))
      return {};
  }
  return sys::fsconfig(context, FSCONFIG_CMD_CREATE) ? sys::fsmount(context, attributes) : Fd();
}

NoOverlay no_overlay(const std::string& directory) {
  return NoOverlay(cat("no overlay can be laid over ", directory, ": ", std::strerror(errno)));
}

void set_propagation(unsigned long kind) {
  if (::mount(nullptr, "/", nullptr, MS_REC | kind, nullptr) != 0) fail(Step::mounts, errno);
}

}  // namespace

// All that is private lives in one staging tmpfs, of which the command sees only parts.
class NewRoot::Builder {
 public:
  Builder(Bytes scratch_size, std::uint64_t scratch_files) {
    const std::string size = cat(scratch_size), files = cat(scratch_files);
    // It must be attached somewhere, and nothing is ever taken from the host's /proc.
    staging_ = new_file_system("tmpfs", inert, {{"size", size.c_str()}, {"nr_inodes", files.c_str()}});
    if (!staging_ || !attach(staging_.get(), AT_FDCWD, "/proc")) fail(Step::mounts, errno);
    const std::string name = fresh_name();
    root_ = make_directory(name, 0755) ? clone_tree(staging_.get(), name) : Fd();
    if (!root_ || !attach(root_.get(), staging_.get(), name.c_str()) || !set_attributes(root_.get(), inert)) {
      fail(Step::mounts, errno);
    }
    if (!make_directory("mask-directory", masked_directory_mode) || !make_file("mask-file", "", 0))
      fail(Step::mounts, errno);
  }

  void apply(const MountStep& step) {
    const std::string name(relative_to(step.target, "/"));
    if (step.kind == MountStep::Kind::read_only) return make_read_only(step);
    if (step.kind == MountStep::Kind::content && step.is_writable)
      return place_file(root_.get(), name, step.source);
    const bool is_fresh = step.ground == MountStep::Ground::fresh;
    if (is_fresh && !make_fresh_node(step, name)) fail_step(step, errno);
    if (step.kind == MountStep::Kind::link)
      return is_fresh ? void() : place_link(root_.get(), name, step.source);

    const Fd target = is_fresh ? Fd() : open_target(step, name);
    Fd mount = is_fresh || target ? mount_for(step, target) : Fd();
    if (!mount ||
        !(is_fresh ? attach(mount.get(), root_.get(), name.c_str()) : attach(mount.get(), target.get())))
      fail_step(step, errno);
    if (step.kind == MountStep::Kind::open_mask) to_seal_.push_back(std::move(mount));
  }

  void enter() {
    for (const Fd& mount : to_seal_) {
      if (!set_attributes(mount.get(), MOUNT_ATTR_RDONLY, 0))
        throw system_error("make a mask read-only", errno);
    }
    if (!set_attributes(root_.get(), MOUNT_ATTR_RDONLY, 0))
      throw system_error("make the root read-only", errno);
    // The old root ends up on top of the new.
    if (::fchdir(root_.get()) != 0 || ::syscall(SYS_pivot_root, ".", ".") != 0) fail(Step::pivot, errno);
    if (::umount2(".", MNT_DETACH) != 0 || ::chdir("/") != 0) {
      throw system_error("let go of the host's root", errno, "run `sbx doctor`");
    }
    struct stat ours {
    }, above{};
    if (::fstat(root_.get(), &ours) != 0 || ::stat("/..", &above) != 0 || ours.st_dev != above.st_dev ||
        ours.st_ino != above.st_ino) {
      throw Error("the host's root is still within reach", "run `sbx doctor`");
    }
  }

 private:
  friend class NewRoot;

  bool make_fresh_node(const MountStep& step, const std::string& name) const {
    const auto make = [&] {
      if (step.kind == MountStep::Kind::link)
        return ::symlinkat(step.source.c_str(), root_.get(), name.c_str()) == 0;
      const int result = step.is_directory ? ::mkdirat(root_.get(), name.c_str(), 0755)
                                           : ::mknodat(root_.get(), name.c_str(), S_IFREG | 0644, 0);
      return result == 0 || errno == EEXIST;
    };
    return make() || (errno == ENOENT &&
                      make_fresh_node({MountStep::Kind::scratch}, std::string(parent_path(name))) && make());
  }

  Fd open_target(const MountStep& step, const std::string& name) const {
    if (step.ground == MountStep::Ground::host) return open_without_links(root_.get(), name);
    return step.is_directory ? place_directory(root_.get(), name) : place_empty_file(root_.get(), name);
  }

  std::string fresh_name() { return std::to_string(++names_); }

  bool make_directory(const std::string& name, mode_t mode) const {
    return ::mkdirat(staging_.get(), name.c_str(), mode) == 0;
  }

  bool make_file(const std::string& name, std::string_view content, mode_t mode) const {
    const Fd file(::openat(staging_.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    return file && write_all(file.get(), content);
  }

  Fd fresh_directory(mode_t mode) {
    const std::string name = fresh_name();
    return make_directory(name, mode) ? clone_tree(staging_.get(), name) : Fd();
  }

  Fd fresh_file(std::string_view content) {
    const std::string name = fresh_name();
    return make_file(name, content, 0644) ? clone_tree(staging_.get(), name) : Fd();
  }

  Fd fresh_link(const std::string& target) {
    const std::string name = fresh_name();
    return ::symlinkat(target.c_str(), staging_.get(), name.c_str()) == 0 ? clone_tree(staging_.get(), name)
                                                                          : Fd();
  }

  static Fd with(Fd mount, std::uint64_t attributes) {
    return mount && set_attributes(mount.get(), attributes) ? std::move(mount) : Fd();
  }

  static Fd host_mount(const MountStep& step) {
    const Fd source = open_without_links(AT_FDCWD, step.source);
    const std::uint64_t attributes = is_within(step.target, "/dev") ? MOUNT_ATTR_NOSUID : inert;
    return source
               ? with(clone_tree(source.get(), ""), attributes | (step.is_writable ? 0 : MOUNT_ATTR_RDONLY))
               : Fd();
  }

  Fd overlay_for(const MountStep& step, const Fd& target) {
    std::vector<Fd> layers;
    for (const std::string& layer : step.layers) layers.push_back(open_without_links(AT_FDCWD, layer));
    layers.push_back(open_without_links(AT_FDCWD, step.source));
    Strings lowers;
    for (const Fd& layer : layers) lowers.push_back(path_of(layer));
    // Runs without the overlay have filled the private home's own directory.
    if (!step.slot.empty() && step.ground == MountStep::Ground::home) lowers.push_back(path_of(target));

    const Fd kept = step.slot.empty() ? Fd() : open_without_links(AT_FDCWD, step.slot);
    const std::string name = fresh_name(),
                      slot = step.slot.empty() ? join_path(path_of(staging_), name) : path_of(kept);
    for (const char* part : {"", "/upper", "/work"}) {
      if (step.slot.empty() && !make_directory(name + part, 0755)) return {};
    }
    const std::string lower = join(lowers, ":"), upper = slot + "/upper", work = slot + "/work";
    Fd mount = new_file_system("overlay", inert,
                               {{"userxattr", nullptr},
                                {"volatile", nullptr},
                                {"lowerdir", lower.c_str()},
                                {"upperdir", upper.c_str()},
                                {"workdir", work.c_str()}});
    if (!mount) throw no_overlay(step.target);
    return mount;
  }

  Fd mount_for(const MountStep& step, const Fd& target) {
    constexpr std::uint64_t no_programs = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC;
    switch (step.kind) {
      case MountStep::Kind::scratch:
        return fresh_directory(01777);
      case MountStep::Kind::home:
        return step.source.empty() ? fresh_directory(0700) : host_mount(step);
      case MountStep::Kind::overlay:
        return overlay_for(step, target);
      case MountStep::Kind::open_mask:
        return fresh_directory(masked_directory_mode);
      case MountStep::Kind::content:
        return with(fresh_file(step.source), MOUNT_ATTR_RDONLY);
      case MountStep::Kind::mounted_link:
        return with(fresh_link(step.source), MOUNT_ATTR_RDONLY);
      case MountStep::Kind::mask:
      case MountStep::Kind::pin:
        return with(clone_tree(staging_.get(), step.is_directory ? "mask-directory" : "mask-file"),
                    MOUNT_ATTR_RDONLY);
      case MountStep::Kind::proc:
        return new_file_system("proc", no_programs | MOUNT_ATTR_NODEV);
      case MountStep::Kind::devpts:
        return new_file_system("devpts", no_programs, {{"ptmxmode", "0666"}, {"mode", "0620"}});
      default:
        return host_mount(step);
    }
  }

  void make_read_only(const MountStep& step) const {
    const Fd target = open_without_links(root_.get(), step.target.substr(1));
    if (!target && errno == ENOENT) return;
    const Fd mount = target ? read_only_clone(target.get()) : Fd();
    if (!mount || !attach(mount.get(), target.get())) fail_step(step, errno);
  }

  [[noreturn]] static void fail_step(const MountStep& step, int error) {
    if (step.kind == MountStep::Kind::proc) fail(Step::proc, error);
    if (step.kind == MountStep::Kind::devpts) fail(Step::mounts, error);
    throw system_error(
        cat("set up ", step.target, " in the sandbox"), error,
        error == ENOSPC ? "deny directories rather than so many single files"
                        : "if it has just changed, try again; else check that it exists and can be reached");
  }

  Fd staging_;
  Fd root_;
  std::vector<Fd> to_seal_;
  int names_ = 0;
};

NewRoot::NewRoot(Bytes scratch_size, std::uint64_t scratch_files) : callers_umask_(::umask(0)) {
  // Planning may make the host's automounter mount something, which must show here too.
  set_propagation(MS_SLAVE);
  if (::chdir("/proc") != 0) fail(Step::proc, errno);
  builder_ = std::make_unique<Builder>(scratch_size, scratch_files);
}

NewRoot::~NewRoot() = default;

std::string NewRoot::path_of(const Fd& file) { return cat("self/fd/", file.get()); }

void NewRoot::stop_following_host() { set_propagation(MS_PRIVATE); }

void NewRoot::lay_overlay(const HeldDirectory& directory) {
  // By descriptor, since commas and colons mean something in the options.
  const Fd lower = open_without_links(AT_FDCWD, directory.path),
           upper = open_without_links(AT_FDCWD, directory.upper),
           work = open_without_links(AT_FDCWD, directory.work);
  // Unless it is volatile, its end syncs the whole file system.
  const std::string options = cat("userxattr,volatile,lowerdir=", path_of(lower),
                                  ",upperdir=", path_of(upper), ",workdir=", path_of(work));
  if (::mount("overlay", path_of(lower).c_str(), "overlay", MS_NOSUID | MS_NODEV, options.c_str()) != 0)
    throw no_overlay(directory.path);
}

Fd NewRoot::reopen_read_only(const std::string& path) {
  const Fd mount = read_only_clone(open_without_links(AT_FDCWD, path).get());
  return Fd(mount ? ::open(path_of(mount).c_str(), O_RDONLY | O_CLOEXEC) : -1);
}

void NewRoot::apply(const std::vector<MountStep>& steps) {
  for (const MountStep& step : steps) builder_->apply(step);
}

Fd NewRoot::detached_mount(const MountStep& step) { return builder_->mount_for(step, {}); }

void NewRoot::enter() {
  std::exchange(builder_, nullptr)->enter();
  ::umask(callers_umask_);
}

}  // namespace sbx::native
