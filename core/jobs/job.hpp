#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "core/base/time.hpp"
#include "core/base/units.hpp"
#include "core/ipc/channel.hpp"
#include "core/sys/fd.hpp"

namespace sbx {

namespace to_job {

struct Signal {
  int number = 0;
};
struct Input {
  std::string text;
  auto fields() { return std::tie(text); }
};
// Also when the window's size changes.
struct Attach {
  unsigned short rows = 0, columns = 0;
};

using Message = std::variant<Signal, Input, Attach>;

}  // namespace to_job

namespace from_job {

struct Output {
  std::string text;
  auto fields() { return std::tie(text); }
};
struct Ended {
  int status = 0;
};

using Message = std::variant<Output, Ended>;

}  // namespace from_job

// A run can outlive an upgrade of sbx, so a change to these messages needs a new name for its socket.
using ChannelToJob = Channel<from_job::Message, to_job::Message>;

// A background run, by way of its directory: runs/ID in the state directory, for the id of its first attempt.
// Its host keeps that locked. It holds the spool, and:
//
//   control-2  the socket, while the host lives
//   terminal   is there if the run has one
//   status     what `sbx run` would have exited with
class Job {
 public:
  Job(const std::string& state_dir, std::string id)
      : id_(std::move(id)), directory_(state_dir + "/runs/" + id_) {}
  static std::vector<Job> all(const std::string& state_dir);

  const std::string& id() const { return id_; }
  const std::string& directory() const { return directory_; }
  bool exists() const;
  bool has_terminal() const;
  // If it is not, a socket that a killed host has left is removed.
  bool is_alive() const;
  std::optional<int> status() const;
  Time last_change() const;

  // Throws if it has ended.
  ChannelToJob join() const;

  // For its host, which keeps both descriptors.
  std::pair<Fd, Fd> create(bool has_terminal) const;
  void conclude(int status) const;
  void remove_socket() const;

 private:
  std::string id_, directory_;
};

// A background run's output on disk: the newest 8 to 16 MB, in files named output.OFFSET for where each
// begins.

class SpoolWriter {
 public:
  explicit SpoolWriter(std::string directory) : directory_(std::move(directory)) {}
  // What cannot be written counts as dropped, so that a full disk does not stop the command.
  void append(std::string_view bytes);

 private:
  struct Part {
    std::string path;
    Bytes size = 0;
  };

  std::string directory_;
  std::deque<Part> parts_;
  Fd file_;  // the last of them
  Bytes stored_ = 0, end_ = 0;
};

struct SpoolPiece {
  std::string bytes;
  Bytes offset = 0;  // beyond what was asked for, if that has been dropped

  Bytes end() const { return offset + bytes.size(); }
};

// Up to a megabyte. Empty if there is no more for now.
SpoolPiece read_spool(const std::string& directory, Bytes offset);

}  // namespace sbx
