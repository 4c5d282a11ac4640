#include "core/broker/files.hpp"

#include <sys/sysmacros.h>
#include <climits>

#include "core/base/escape.hpp"
#include "core/broker/replay.hpp"
#include "core/observe/process_memory.hpp"
#include "core/sys/beneath.hpp"
#include "core/sys/landlock.hpp"
#include "core/sys/procfs.hpp"

namespace sbx::broker {
namespace {

bool opens(const TrappedCall& kind) { return kind.use == FileUse::open || kind.use == FileUse::overwrite; }

bool changes_entries(const TrappedCall& kind) {
  return kind.use == FileUse::create || kind.use == FileUse::make_directory || kind.use == FileUse::remove;
}

int open_flags_of(const Notification& call) {
  if (call.call().use == FileUse::overwrite) return O_WRONLY | O_CREAT | O_TRUNC;
  const int flags = call.int_argument(call.call().flags);
  // The kernel ignores the others then.
  return (flags & O_PATH) != 0 ? flags & (O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : flags;
}

bool must_be_new(int flags) { return (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL); }

bool follows_link(const Notification& call) {
  const TrappedCall& kind = call.call();
  if (opens(kind)) return (open_flags_of(call) & O_NOFOLLOW) == 0 && !must_be_new(open_flags_of(call));
  const int flags = kind.replay.at_flags < 0 ? 0 : call.int_argument(kind.replay.at_flags);
  return kind.replay.follows ? (flags & AT_SYMLINK_NOFOLLOW) == 0 : (flags & AT_SYMLINK_FOLLOW) != 0;
}

// What Landlock has a say in.
bool is_governed(const Notification& call) {
  const TrappedCall& kind = call.call();
  if (opens(kind)) return (open_flags_of(call) & O_PATH) == 0;
  return !kind.only_reads() && kind.use != FileUse::change_mode;
}

std::uint64_t rights_to_open(int flags, mode_t type) {
  if ((flags & O_TMPFILE) == O_TMPFILE) return landlock::make_reg;
  if (S_ISDIR(type)) return landlock::read_dir;
  return ((flags & O_ACCMODE) != O_WRONLY ? landlock::read_file : 0) |
         ((flags & (O_ACCMODE | O_TRUNC)) != O_RDONLY ? landlock::write_file : 0);
}

// An entry, reached through its directory, so that no link on the way can be swapped in.
struct Entry {
  explicit Entry(const Location& place)
      : directory(open_without_links(AT_FDCWD,
                                     std::string(place.ends_in_dots ? place.path : parent_path(place.path)))),
        path(cat(path_through(directory), '/', place.ends_in_dots ? "." : base_name(place.path),
                 place.ends_in_slash ? "/" : "")) {}

  Fd directory;
  std::string path;
};

// Whether the host has a directory by the name of this private one.
bool has_twin(const Location& place) {
  return is_directory(place.path) && real_path(place.asked) == place.shown && is_directory(place.shown);
}

void return_opened(Notification& call, const Fd& file, int flags) {
  file ? call.return_descriptor(file, (flags & O_CLOEXEC) != 0) : call.fail(errno);
}

}  // namespace

Location FileBroker::locate(pid_t thread, const std::string& path, bool follows, int start) {
  const auto directory =
      path.starts_with('/')
          ? "/"
          : read_link(cat("/proc/", thread, start == AT_FDCWD ? "/cwd" : cat("/fd/", start)));
  if (!directory) return {.error = errno == ENOENT ? EBADF : errno};
  if (!directory->starts_with('/')) return {.error = ENOTDIR};
  return view.locate(thread, path.starts_with('/') ? path : join_path(*directory, path), follows);
}

// Answers the call if there is nothing to locate.
std::optional<Location> FileBroker::locate_argument(Notification& call, PathArgument where, bool follows,
                                                    bool is_guarded) {
  ProcessMemory memory(call.pid());
  std::optional<std::string> path = memory.string_at(call.argument(where.path), PATH_MAX);
  const int start = where.directory < 0 ? AT_FDCWD : call.int_argument(where.directory);
  const TrappedCall& kind = call.call();
  if (path == "" && kind.use == FileUse::link && where.path == kind.subject.path &&
      kind.replay.at_flags >= 0 && (call.int_argument(kind.replay.at_flags) & AT_EMPTY_PATH) != 0)
    return locate(call.pid(), cat("/proc/self/fd/", start), true);
  if (path && opens(kind) && is_below(*path, "/dev/pts") && !run_.plan.files.shows(*path)) {
    run_.say_after_failure(
        {"backend-gap",
         "without namespaces, a pseudo-terminal cannot be opened by its name; --write /dev/pts allows that, "
         "along with your other terminals"});
  }
  if (path && !path->empty())
    return locate(call.pid(), *path, follows || (path->ends_with('/') && !changes_entries(kind)), start);
  if (!is_guarded) return call.proceed(), std::nullopt;
  memory.is_forbidden() ? run_.refuse_unreadable(call) : call.fail(path ? ENOENT : EFAULT);
  return std::nullopt;
}

bool FileBroker::is_for_kernel(const Notification& call) const {
  const TrappedCall& kind = call.call();
  if (kind.subject.path < 0) return true;
  if (kind.destination.path >= 0 || kind.use == FileUse::open_how ||
      (run_.plan.guards_files && is_governed(call)) || run_.spec.run_as)
    return false;
  const std::optional<std::string> path =
      ProcessMemory(call.pid()).string_at(call.argument(kind.subject.path), PATH_MAX);
  return path && path->starts_with('/') && !path->starts_with("/dev/pts/") && view.is_plainly_hosts(*path);
}

void FileBroker::handle(Notification call) {
  const TrappedCall& kind = call.call();
  const bool is_guarded = run_.plan.guards_files && is_governed(call);
  // Its users fall back to openat.
  if (kind.use == FileUse::open_how) return call.fail(ENOSYS);
  const std::optional<Location> subject = locate_argument(call, kind.subject, follows_link(call), is_guarded);
  std::optional<Location> destination;
  if (!subject || (kind.destination.path >= 0 &&
                   !(destination = locate_argument(call, kind.destination, false, is_guarded))))
    return;

  const bool may_create = opens(kind) ? (open_flags_of(call) & O_CREAT) != 0
                                      : changes_entries(kind) && kind.use != FileUse::remove;
  // Tools pass over a file that is not there, but die of one that they cannot read.
  if (subject->is_hidden)
    return call.fail(may_create && exists(std::string(parent_path(subject->shown))) ? EACCES : ENOENT);
  const bool is_moved = subject->is_moved || (destination && destination->is_moved);
  if (opens(kind) || kind.use == FileUse::remove)
    view.caches.fetch_entries(subject->path, destination.has_value());
  if (!is_moved && !is_guarded) return call.proceed();
  if (destination && destination->is_hidden) return call.fail(EACCES);
  if (const int error = subject->error != 0 ? subject->error : destination ? destination->error : 0)
    return call.fail(error);

  if (opens(kind)) {
    const int flags = open_flags_of(call);
    const auto mode = static_cast<mode_t>(call.argument(kind.flags < 0 ? 1 : kind.flags + 1));
    // Whoever walks a path name by name gets on from the host's directory, as long as each step comes here.
    if ((flags & O_PATH) != 0 && run_.plan.sees_every_path && has_twin(*subject)) return call.proceed();
    return open(std::move(call), *subject, flags, mode);
  }
  if (changes_entries(kind)) return change_entries(call, *subject, destination);
  if (kind.replay.way != Replay::Way::enter) return act_on_node(call, *subject, destination);
  if (enter(call, *subject)) call.proceed();
}

// Leaves the reason in errno.
std::optional<FileBroker::Node> FileBroker::find_node(const Location& place) const {
  Node node{open_without_links(AT_FDCWD, place.path), place.path};
  if (!node.file) return std::nullopt;
  const std::optional<Entry> link = place.is_magic_link ? std::optional(Entry(place)) : std::nullopt;
  // Only now, since those descriptors stay with the process that had the id when they were opened.
  if (!rights.may_inspect(place.path)) return errno = EACCES, std::nullopt;
  if (link) {
    node.file = Fd(::open(link->path.c_str(), O_PATH | O_CLOEXEC));
    const std::optional<std::string> path = node.file ? read_link(path_through(node.file)) : std::nullopt;
    if (!path) return std::nullopt;
    constexpr std::string_view deleted = " (deleted)";
    node.path = path->substr(0, path->size() - (path->ends_with(deleted) ? deleted.size() : 0));
    if (!rights.may_inspect(node.path)) return errno = EACCES, std::nullopt;
  }
  if (::fstat(node.file.get(), &node.status) != 0) return std::nullopt;
  return node;
}

void FileBroker::open(Notification call, const Location& place, int flags, mode_t mode) {
  const std::optional<Node> node = find_node(place);
  if (!node)
    return errno == ENOENT && (flags & O_CREAT) != 0 ? create(call, place, flags, mode) : call.fail(errno);
  const mode_t type = node->status.st_mode;
  if (must_be_new(flags)) return call.fail(EEXIST);
  // For lchmod(3), which would say the same of a link.
  if (S_ISLNK(type))
    return call.fail((flags & O_DIRECTORY) != 0 ? ENOTDIR : (flags & O_PATH) != 0 ? EOPNOTSUPP : ELOOP);
  if (!rights.may_open(node->path, node->status, rights_to_open(flags, type))) return call.fail(EACCES);
  if (S_ISCHR(type) && node->status.st_rdev == makedev(5, 0)) return open_terminal(call, flags);

  // The kernel hands over no descriptor that is only a path, so that becomes one to read from.
  const bool waits = (flags & (O_PATH | O_NONBLOCK)) == 0;
  const int again = (flags & ~(O_PATH | O_CREAT | O_NOFOLLOW)) | O_NOCTTY | O_CLOEXEC;
  if (waits && S_ISFIFO(type) && node->path.starts_with('/')) {
    return waiting_.leave_to_child(std::move(call), node->file, [&](Notification& theirs) {
      return_opened(theirs, Fd(::open(path_through(node->file).c_str(), again)), flags);
    });
  }
  std::optional<BorrowedUmask> umask;
  if ((flags & O_TMPFILE) == O_TMPFILE) umask.emplace(call.pid());
  if (!call.is_waiting()) return;
  const std::string way = path_through(node->file);
  const bool is_lent = (flags & O_PATH) != 0 && (type & S_IRUSR) == 0 &&
                       (rights.objection_to_entry(node->path) == 0) &&
                       ::chmod(way.c_str(), (type & 07777) | S_IRUSR) == 0;
  const Fd file(::open(way.c_str(), again | O_NONBLOCK, mode));
  if (is_lent) ::chmod(way.c_str(), type & 07777);
  if (file && waits) ::fcntl(file.get(), F_SETFL, again);
  return_opened(call, file, flags);
}

void FileBroker::create(Notification& call, const Location& place, int flags, mode_t mode) {
  const Entry entry(place);
  if (!entry.directory) return call.fail(errno);
  if (const int error = rights.objection_to_entry(place.path)) return call.fail(error);
  const BorrowedUmask umask(call.pid());
  if (!call.is_waiting()) return;
  const Fd file(::open(entry.path.c_str(), flags | O_EXCL | O_CLOEXEC, mode));
  if (file) rights.note_made(place.path);
  return_opened(call, file, flags);
}

// To us, /dev/tty is our own.
void FileBroker::open_terminal(Notification& call, int flags) const {
  const dev_t theirs = process_status(call.pid()).value_or(ProcessStatus{}).terminal;
  const bool is_ours = theirs == process_status(::getpid()).value_or(ProcessStatus{}).terminal;
  const std::string path = is_ours ? "/dev/tty" : cat("/dev/pts/", minor(theirs));
  const auto status = status_of(path);
  if (theirs == 0 || !status || (!is_ours && status->st_rdev != theirs)) return call.fail(ENXIO);
  return_opened(call, Fd(::open(path.c_str(), (flags & (O_ACCMODE | O_NONBLOCK)) | O_NOCTTY | O_CLOEXEC)),
                flags);
}

void FileBroker::change_entries(Notification& call, const Location& subject,
                                const std::optional<Location>& destination) {
  const bool removes = call.call().use == FileUse::remove;
  // As the kernel does, before it asks for a right.
  if (const bool is_there = link_status_of(subject.path).has_value(); is_there != removes)
    return call.fail(is_there ? EEXIST : errno);
  const Entry from(subject), to(destination.value_or(subject));
  if (!from.directory || !to.directory) return call.fail(errno);
  int error = rights.objection_to_entry(subject.path, destination.has_value());
  if (error == 0 && destination) error = rights.objection_to_entry(destination->path, true);
  if (error != 0) return call.fail(error);
  std::optional<BorrowedUmask> umask;
  if (!removes) umask.emplace(call.pid());
  // Once the call is answered the command may end, and its private files go.
  const Fd moved = destination ? open_without_links(AT_FDCWD, subject.path) : Fd();
  if (!replay(call, from.path, to.path)) return;
  rights.note_made(destination.value_or(subject).path);
  if (destination) view.note_replaced(*destination, moved);
}

void FileBroker::act_on_node(Notification& call, const Location& place,
                             const std::optional<Location>& new_name) {
  const TrappedCall& kind = call.call();
  const std::optional<Node> node = find_node(place);
  if (!node) return call.fail(errno);
  if (kind.replay.way == Replay::Way::attributes) return call.fail(ENOTSUP);
  if (kind.use == FileUse::change && !rights.may_open(node->path, node->status, landlock::write_file))
    return call.fail(EACCES);
  if (!new_name) {
    const Entry entry(place);
    return void(replay(call, follows_link(call) ? path_through(node->file) : entry.path));
  }
  // A second name must not give more rights than the first.
  if (!node->path.starts_with('/') || rights.objection_to_entry(node->path) != 0 ||
      rights.is_denied(node->path, node->status))
    return call.fail(EXDEV);
  const Entry entry(*new_name);
  if (const int error = entry.directory ? rights.objection_to_entry(new_name->path) : errno)
    return call.fail(error);
  call.give(
      ::linkat(AT_FDCWD, path_through(node->file).c_str(), AT_FDCWD, entry.path.c_str(), AT_SYMLINK_FOLLOW));
  rights.note_made(new_name->path);
}

// False if the call has been answered.
bool FileBroker::enter(Notification& call, const Location& place) {
  if (!status_of(place.path)) return call.fail(errno), false;
  // From a twin, relative paths come here again.
  if (call.call().number == SYS_chdir && has_twin(place)) return true;
  // A cache's own file serves as well as its copy.
  if (view.lead_kernel_to(call.pid(), place) || (view.caches.holds(place.path) && exists(place.asked)))
    return true;
  run_.say({"backend-gap", cat("without namespaces, the private ", shell_quote(place.shown),
                               " can be read and written, but not entered, watched or executed; put it in "
                               "$TMPDIR or under $HOME")});
  call.fail(EACCES);
  return false;
}

std::optional<Location> FileBroker::program_of(const Notification& exec) {
  const PathArgument where = exec.call().subject;
  const std::optional<std::string> path =
      ProcessMemory(exec.pid()).string_at(exec.argument(where.path), PATH_MAX);
  if (!path || path->empty()) return std::nullopt;
  return locate(exec.pid(), *path, true, where.directory < 0 ? AT_FDCWD : exec.int_argument(where.directory));
}

// Only a script that the command could have written is likely to name a private one.
std::optional<Location> FileBroker::interpreter_of(pid_t thread, const Location& program) {
  const std::optional<Node> node =
      run_.plan.files.is_writable(program.path) ? find_node(program) : std::nullopt;
  std::array<char, 256> start{};
  if (!node || !S_ISREG(node->status.st_mode) ||
      ::read(Fd(::open(path_through(node->file).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)).get(),
             start.data(), start.size() - 1) < 3 ||
      start[0] != '#' || start[1] != '!')
    return std::nullopt;
  const std::string_view line = trim(&start[2]);
  return locate(thread, std::string(line.substr(0, line.find_first_of(" \t\n"))), true);
}

// A guard rail where it refuses: the kernel reads the path again.
bool FileBroker::prepare_exec(Notification& exec, const Location& program) {
  const auto admits = [&](const Location& file) {
    if (file.error != 0) return true;
    if (rights.is_denied(file.path, link_status_of(file.path))) return exec.fail(EACCES), false;
    return !file.is_moved || enter(exec, file);
  };
  if (!admits(program)) return false;
  const std::optional<Location> interpreter =
      program.error == 0 ? interpreter_of(exec.pid(), program) : std::nullopt;
  return !interpreter || admits(*interpreter);
}

}  // namespace sbx::broker
