#include "core/jobs/job.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>

#include <set>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

constexpr std::string_view socket_name = "control-2", earlier_socket_name = "control";

Fd open_job_directory(const std::string& path) {
  return Fd(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

}  // namespace

std::vector<Job> Job::all(const std::string& state_dir) {
  std::vector<Job> jobs;
  for (const DirectoryEntry& entry : list_directory(state_dir + "/runs"))
    jobs.emplace_back(state_dir, entry.name);
  return jobs;
}

bool Job::exists() const { return is_directory(directory_); }

bool Job::has_terminal() const { return sbx::exists(directory_ + "/terminal"); }

bool Job::is_alive() const {
  const Fd lock = open_job_directory(directory_);
  if (!lock) return false;
  if (::flock(lock.get(), LOCK_SH | LOCK_NB) != 0) return true;
  remove_socket();
  return false;
}

std::optional<int> Job::status() const {
  const std::optional<std::string> text = read_file(directory_ + "/status");
  return text ? std::optional(std::atoi(text->c_str())) : std::nullopt;
}

Time Job::last_change() const {
  const auto status = status_of(directory_);
  return Time(std::chrono::seconds(status ? status->st_mtime : 0));
}

ChannelToJob Job::join() const {
  if (Fd socket = connect_in(directory_, socket_name)) return ChannelToJob(std::move(socket));
  const int reason = errno;
  ucred host{};
  socklen_t size = sizeof host;
  if (::getsockopt(connect_in(directory_, earlier_socket_name).get(), SOL_SOCKET, SO_PEERCRED, &host,
                   &size) == 0) {
    throw Error("that run was started by an earlier version of sbx, which this one cannot talk to",
                cat("`sbx logs` and `sbx wait` still work, and `kill ", host.pid, "` ends it"));
  }
  throw is_alive() && reason != ENOENT && reason != ECONNREFUSED
      ? system_error("reach that run", reason)
      : Error("that run has ended", "`sbx logs` shows its output");
}

std::pair<Fd, Fd> Job::create(bool has_terminal) const {
  make_directories(directory_);
  Fd lock = open_job_directory(directory_);
  Fd socket = ::flock(lock.get(), LOCK_EX) == 0 ? listen_in(directory_, socket_name) : Fd();
  if (!socket || ::fcntl(socket.get(), F_SETFL, O_NONBLOCK) != 0)
    throw system_error("make a socket in " + directory_, errno, "set SBX_STATE_DIR to a local directory");
  if (has_terminal) replace_file(directory_ + "/terminal", "");
  return {std::move(lock), std::move(socket)};
}

void Job::conclude(int status) const {
  remove_socket();
  replace_file(directory_ + "/status", cat(status, '\n'));
}

void Job::remove_socket() const {
  for (const std::string_view name : {socket_name, earlier_socket_name})
    ::unlink(cat(directory_, '/', name).c_str());
}

namespace {

constexpr std::string_view spool_prefix = "output.";
constexpr Bytes size_of_part = 8 << 20;

std::string part_at(const std::string& directory, Bytes start) {
  return cat(directory, '/', spool_prefix, start);
}

}  // namespace

void SpoolWriter::append(std::string_view bytes) {
  if (bytes.empty()) return;
  if (!file_ || parts_.back().size >= size_of_part) {
    parts_.push_back({part_at(directory_, end_)});
    file_.reset(::open(parts_.back().path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  }
  const bool is_written = write_all(file_.get(), bytes);
  const Bytes size =
      is_written ? parts_.back().size + bytes.size() : std::max<off_t>(::lseek(file_.get(), 0, SEEK_CUR), 0);
  stored_ += size - std::exchange(parts_.back().size, size);
  end_ += bytes.size();
  // What follows a gap needs a part of its own.
  if (!is_written) file_.reset();
  if (size == 0) {
    ::unlink(parts_.back().path.c_str());
    parts_.pop_back();
  }
  // The oldest goes only once enough newer output is really on the disk.
  while (!parts_.empty() && stored_ - parts_.front().size >= size_of_part) {
    ::unlink(parts_.front().path.c_str());
    stored_ -= parts_.front().size;
    parts_.pop_front();
  }
}

SpoolPiece read_spool(const std::string& directory, Bytes offset) {
  std::set<Bytes> starts;
  for (const DirectoryEntry& entry : list_directory(directory)) {
    if (entry.name.starts_with(spool_prefix))
      starts.insert(std::strtoull(&entry.name[spool_prefix.size()], nullptr, 10));
  }
  for (const Bytes start : starts) {
    SpoolPiece piece{std::string(1 << 20, '\0'), std::max(offset, start)};
    const Fd file(::open(part_at(directory, start).c_str(), O_RDONLY | O_CLOEXEC));
    const ssize_t size =
        ::pread(file.get(), piece.bytes.data(), piece.bytes.size(), static_cast<off_t>(piece.offset - start));
    if (size <= 0) continue;
    piece.bytes.resize(size);
    return piece;
  }
  return {"", offset};
}

}  // namespace sbx
