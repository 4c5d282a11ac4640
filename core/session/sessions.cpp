#include "core/session/sessions.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "core/base/digest.hpp"
#include "core/base/escape.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace session {
namespace {

constexpr std::string_view control_socket = "control-1";

Fd locked(const std::string& path, int flags, int how) {
  Fd file(::open(path.c_str(), flags | O_CLOEXEC, 0600));
  return file && retry([&] { return ::flock(file.get(), how); }) == 0 ? std::move(file) : Fd();
}

}  // namespace

Directory::Directory(const std::string& state_dir, const std::string& workspace, const std::string& name)
    : path_(cat(state_dir, "/sessions/", sha256_hex(workspace).substr(0, 16), '-', name)) {}

ChannelToKeeper Directory::connect() const { return ChannelToKeeper(connect_in(path_, control_socket)); }

Fd Directory::lock() const {
  for (;;) {
    make_directories(path_);
    Fd directory = locked(path_, O_RDONLY | O_DIRECTORY, LOCK_EX);
    if (!directory && errno != ENOENT)
      throw system_error(cat("lock ", path_), errno, "check its permissions");
    // It may have been cleared away meanwhile.
    if (struct stat status{}; ::fstat(directory.get(), &status) == 0 && status.st_nlink > 0) return directory;
  }
}

std::string Directory::clear() const {
  const std::string path = join_path(path_, "fate");
  const Fd file = locked(path, O_RDONLY, LOCK_EX);
  std::string fate = read_all(file.get(), 4096).value_or("");
  ::unlink(path.c_str());
  ::unlink(join_path(path_, control_socket).c_str());
  return fate;
}

std::pair<Fd, Fd> Directory::open_with_lock() const {
  Fd fate = locked(join_path(path_, "fate"), O_WRONLY | O_CREAT | O_TRUNC, LOCK_EX);
  Fd listener =
      fate && write_all(fate.get(), "its keeper was killed") ? listen_in(path_, control_socket) : Fd();
  if (!listener)
    throw system_error(cat("listen in ", path_), errno,
                       "set SBX_STATE_DIR to a local directory that can hold sockets");
  return {std::move(listener), std::move(fate)};
}

void Directory::close(const std::string& fate) const {
  ::unlink(join_path(path_, control_socket).c_str());
  write_all(Fd(::open(join_path(path_, "fate").c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC)).get(), fate);
}

void Directory::remove_if_dead() const {
  constexpr time_t a_week = 7 * 24 * 3600;
  const Fd starting = locked(path_, O_RDONLY | O_DIRECTORY, LOCK_EX | LOCK_NB);
  const std::string path = join_path(path_, "fate");
  const auto fate = status_of(path);
  if (!starting || (fate && !locked(path, O_RDONLY, LOCK_EX | LOCK_NB))) return;
  ::unlink(join_path(path_, control_socket).c_str());
  if (!fate || fate->st_size == 0 || fate->st_mtime + a_week < std::time(nullptr)) remove_tree(path_);
}

std::vector<from_keeper::Description> live_sessions(const std::string& state_dir) {
  std::vector<from_keeper::Description> sessions;
  for (const DirectoryEntry& entry : list_directory(state_dir + "/sessions")) {
    const Directory directory(cat(state_dir, "/sessions/", entry.name));
    const ChannelToKeeper keeper = directory.connect();
    keeper.send(to_keeper::Describe{});
    auto description = keeper.receive_only<from_keeper::Description>();
    description ? sessions.push_back(std::move(*description)) : directory.remove_if_dead();
  }
  std::ranges::sort(sessions, std::greater(), &from_keeper::Description::started_ms);
  return sessions;
}

}  // namespace session

void check_session_name(const std::string& name) {
  constexpr std::size_t longest = 100;
  const auto is_plain = [](unsigned char letter) {
    return (letter < 128 && std::isalnum(letter) != 0) || contains(std::string_view("._-"), letter);
  };
  if (name.empty() || name.size() > longest || !std::ranges::all_of(name, is_plain))
    throw Error(cat(shell_quote(name.substr(0, 2 * longest)), " cannot name a session"),
                "use 1 to 100 letters, digits, dots, dashes and underscores");
}

bool end_session(const std::string& state_dir, const std::string& workspace, const std::string& name) {
  const session::Directory directory(state_dir, workspace, name);
  const session::ChannelToKeeper keeper = directory.connect();
  if (keeper.fd() >= 0) {
    keeper.send(session::to_keeper::End{});
    // It says nothing, and the socket closes when it has gone.
    keeper.receive();
    const Fd lock = directory.lock();
    if (directory.connect().fd() < 0) directory.clear();
  }
  directory.remove_if_dead();
  return keeper.fd() >= 0;
}

}  // namespace sbx
