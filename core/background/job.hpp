#pragma once

#include <optional>
#include <vector>

#include "core/base/time.hpp"
#include "core/process/channel.hpp"

namespace sbx {

// A background run, by way of its directory: runs/ID in the state directory, for the id of its first attempt.
// Its host keeps that locked. It holds the spool, and:
//
//   control    the socket, while the host lives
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
  Channel join() const;

  // For its host, which keeps both descriptors.
  std::pair<Fd, Fd> create(bool has_terminal) const;
  void conclude(int status) const;
  void remove_socket() const;

 private:
  std::string id_, directory_;
};

}  // namespace sbx
