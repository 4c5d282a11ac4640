#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "core/sys/fd.hpp"

namespace sbx {

struct Message {
  enum class Kind : std::int32_t {
    // From the supervisor.
    proceed,        // its part of the set-up is done; descriptor: the run's cgroup
    start,          // the start is recorded; value: whether the command is to take the terminal
    forward,        // value: a signal that it received; detail: whether it was for the whole group
    give_terminal,  // to the command's own process group
    hand_over,  // descriptor: one that a remote init needs; or text: part of its plan; value: 1 for the last

    // From the sandbox.
    joined,         // a remote init has started
    viable,         // init has done its part of the set-up
    ready,          // descriptor: the listener for execs
    set_up_failed,  // text: the problem, a zero byte, the cure; value: the error's type
    exec_failed,    // value: errno; ENOEXEC for a file whose interpreter is missing
    stopped,        // value: the signal; detail: whether the command has left the caller's process group
    continued,
    left_behind,  // text: a watched path
    git_config,   // one for each in turn; descriptor: the command's copy, if it has changed
    timed_out,
    limit_hit,  // text: its key
    finished,   // value: wait status; detail: CPU milliseconds; memory: peak kilobytes

    // From the sandbox, and on to its gateway.
    network,  // descriptor: its network namespace
    // From the gateway, which also uses ready, set_up_failed and finished.
    connection,  // text: a packed NetEvent

    // Between a run and its driver, which also use forward and finished.
    said,      // text: one of sbx's own messages
    question,  // text: what needs approval
    answer,    // value: 1 for yes, 0 for no, -1 if nobody could be asked
    recorded,  // text: the run's id; value: whether its command starts, rather than waits
    input,     // detail: how many bytes were typed; or, for a background run, text: those bytes

    // Between a background run and those who join it, which also use input, forward and finished.
    attach,  // value: rows; detail: columns
    output,  // text
  };

  // What goes beyond is cut off.
  static constexpr std::size_t longest_text = 12'000;

  Kind kind;
  std::int32_t value = 0;
  std::int64_t detail = 0;
  std::int64_t memory = 0;
  std::string text;
  Fd descriptor;
  pid_t sender = 0;  // only after identify_senders()
};

// One end of the socket between two of sbx's processes. The command never holds it.
class Channel {
 public:
  static std::pair<Channel, Channel> make_pair();

  Channel() = default;
  explicit Channel(int socket) : socket_(socket) {}
  int fd() const { return socket_.get(); }
  void close() { socket_.reset(); }

  // Has the kernel tell, of each message that comes here, which process sent it.
  void identify_senders() const;

  // A peer that has gone shows in receive(), so this reports nothing.
  void send(const Message& message) const;
  // False if the peer is not reading, or has gone.
  bool send_if_room(const Message& message) const;
  // Waits for a message; nothing means that the peer has gone.
  std::optional<Message> receive() const;
  bool has_message() const;

 private:
  Fd socket_;
};

// Tells the supervisor that set-up failed, and ends this process.
[[noreturn]] void fail_set_up(const Channel& channel, const std::exception& failure);
// Throws what such a message carries.
[[noreturn]] void throw_set_up_failure(const Message& message);

}  // namespace sbx
