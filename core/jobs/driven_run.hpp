#pragma once

#include <array>

#include "core/ipc/driver.hpp"

namespace sbx {

// The descriptors between a driver and its run: pipes, or a pseudo-terminal.
struct RunStreams {
  static RunStreams pipes(Fd input, bool joins_errors);
  static RunStreams terminal(int rows, int columns);

  std::array<Fd, 3> theirs;
  Fd output;  // does not block; for a terminal, also takes its input
  Fd errors;
  bool is_terminal = false;
};

// The driver's end: a child in a session of its own, which runs the pipeline.
class DrivenRun {
 public:
  // In the child. What it gives comes back as the last message.
  using Body = std::function<std::string(RunDriver&)>;

  DrivenRun(RunStreams& streams, const std::string& approver, const Body& body);
  DrivenRun(const DrivenRun&) = delete;
  // Waits for the child, which kills its command first if that still runs.
  ~DrivenRun();

  int fd() const { return channel_.fd(); }
  pid_t pid() const { return pid_; }
  // Nothing once the child has gone.
  std::optional<from_run::Message> receive() const { return channel_.receive(); }

  void answer(std::optional<bool> is_yes) const { channel_.send(to_run::Answer{is_yes}); }
  void signal(int number) const;
  void note_input(std::size_t length) const { channel_.send(to_run::Typed{length}); }

 private:
  ChannelToRun channel_;
  pid_t pid_ = -1;
};

}  // namespace sbx
