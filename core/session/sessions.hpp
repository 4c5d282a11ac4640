#pragma once

#include "core/session/messages.hpp"

namespace sbx {

// Throws unless NAME can name a session.
void check_session_name(const std::string& name);

// Ends it if it lives, and returns once nothing of it is left. False if there was none.
bool end_session(const std::string& state_dir, const std::string& workspace, const std::string& name);

namespace session {

// The live ones of all workspaces. Clears away what dead ones have left.
std::vector<from_keeper::Description> live_sessions(const std::string& state_dir);

// A session's directory: sessions/DIGEST-NAME in the state directory, where no command can look. It holds:
//
//   control-1  the keeper's socket. A session can outlive an upgrade, so other messages need another name
//   fate       what to tell the next run, if the keeper is gone
//
// Whoever starts a keeper holds a lock on the directory until that listens, and the keeper one on `fate`.
class Directory {
 public:
  Directory(const std::string& state_dir, const std::string& workspace, const std::string& name);
  explicit Directory(std::string path) : path_(std::move(path)) {}

  // Closed unless a keeper listens.
  ChannelToKeeper connect() const;
  // Waits for any other that is starting a keeper.
  Fd lock() const;
  // With that lock: waits until an earlier keeper is gone, and tells why it is. Empty if there was none.
  std::string clear() const;

  // For the keeper, which keeps the lock until it ends.
  std::pair<Fd, Fd> open_with_lock() const;
  // Without a FATE, the next run is told nothing.
  void close(const std::string& fate) const;

  void remove_if_dead() const;

 private:
  std::string path_;
};

}  // namespace session

}  // namespace sbx
