#pragma once

#include <sys/signalfd.h>

#include <csignal>
#include <optional>
#include <string_view>

#include "core/sys/fd.hpp"

namespace sbx {

// What sbx inherited, and the command must inherit in turn.
class InheritedSignals {
 public:
  // Also stops ignoring SIGCHLD, under which no exit status could be collected.
  InheritedSignals();
  void restore() const;

 private:
  sigset_t mask_{};
  bool ignores_children_ = false;
};

// Holds back every signal that can be caught, for as long as it lives.
class BlockedSignals {
 public:
  BlockedSignals();
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals();
  // For a process whose last steps must not be cut short.
  void keep() { restores_ = false; }

 private:
  sigset_t before_{};
  bool restores_ = true;
};

// Under the caller's `ulimit -f`, a write past the limit would end sbx without a word. The command must
// still get the signal as the caller left it.
class FileSizeErrors {
 public:
  FileSizeErrors() {
    struct sigaction ignore {};
    ignore.sa_handler = SIG_IGN;
    ::sigaction(SIGXFSZ, &ignore, &saved_);
  }
  FileSizeErrors(const FileSizeErrors&) = delete;
  ~FileSizeErrors() { ::sigaction(SIGXFSZ, &saved_, nullptr); }

 private:
  struct sigaction saved_ {};
};

// Blocked signals, read as events.
class SignalQueue {
 public:
  SignalQueue();
  int fd() const { return queue_.get(); }
  std::optional<signalfd_siginfo> next() const;

 private:
  Fd queue_;
};

inline bool means_stop(int signal) {
  return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM || signal == SIGKILL;
}

// Such as "TERM". Empty for a real-time signal.
std::string_view signal_name(int signal);

// After a run, which leaves all blocked. Those that have come meanwhile were for its command, and are
// dropped.
void unblock_signals();

// Ends this process as if SIGNAL had, but without a core dump. Returns if it cannot, as in pid 1.
void die_of(int signal);

}  // namespace sbx
