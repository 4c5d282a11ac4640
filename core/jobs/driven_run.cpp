#include "core/jobs/driven_run.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>

#include "core/base/error.hpp"
#include "core/base/messages.hpp"
#include "core/base/text.hpp"
#include "core/sys/streams.hpp"

namespace sbx {
namespace {

Fd copy_of(const Fd& fd) { return Fd(::fcntl(fd.get(), F_DUPFD_CLOEXEC, 3)); }

// Gives the end that is written.
Fd pipe_into(Fd& reading) {
  StreamEnds ends = open_output_pipe();
  reading = std::move(ends.ours);
  return std::move(ends.theirs);
}

[[noreturn]] void become_run(RunStreams& streams, Channel channel, const std::string& approver,
                             const DrivenRun::Body& body) {
  ::setsid();
  for (int stream = 0; stream < 3; ++stream) ::dup2(streams.theirs[stream].get(), stream);
  if (streams.is_terminal) ::ioctl(STDIN_FILENO, TIOCSCTTY, 0);
  close_all_but({channel.fd()});
  // Whatever the driver was started with or has set, its command gets the usual.
  for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
  unblock_signals();
  RunDriver driver(std::move(channel), approver);
  set_message_sink([&driver](const std::string& text) { driver.tell(Message::Kind::said, text); });
  try {
    driver.tell(Message::Kind::finished, body(driver));
  } catch (const std::exception& failure) {
    warn(message_of(failure));
  }
  ::_exit(0);
}

}  // namespace

void close_all_but(std::vector<int> kept) {
  std::ranges::sort(kept);
  unsigned next = STDERR_FILENO + 1;
  for (const int fd : kept) {
    if (std::cmp_greater(fd, next)) close_descriptors(next, fd - 1);
    next = std::max(next, static_cast<unsigned>(fd + 1));
  }
  close_descriptors(next);
}

RunStreams RunStreams::pipes(Fd input, bool joins_errors) {
  RunStreams streams;
  streams.theirs[0] = input ? std::move(input) : Fd(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  streams.theirs[1] = pipe_into(streams.output);
  streams.theirs[2] = joins_errors ? copy_of(streams.theirs[1]) : pipe_into(streams.errors);
  return streams;
}

RunStreams RunStreams::terminal(int rows, int columns) {
  auto [ours, peer] = open_pseudo_terminal();
  if (!peer) throw system_error("make a pseudo-terminal", errno);
  const winsize size{static_cast<unsigned short>(rows), static_cast<unsigned short>(columns), 0, 0};
  ::ioctl(peer.get(), TIOCSWINSZ, &size);
  RunStreams streams{.output = std::move(ours), .is_terminal = true};
  for (Fd& stream : streams.theirs) stream = copy_of(peer);
  return streams;
}

DrivenRun::DrivenRun(RunStreams& streams, const std::string& approver, const Body& body) {
  auto [ours, theirs] = Channel::make_pair();
  pid_ = ::fork();
  if (pid_ < 0) throw system_error("start a process", errno, "raise the limit on processes (ulimit -u)");
  if (pid_ == 0) become_run(streams, std::move(theirs), approver, body);
  channel_ = std::move(ours);
  streams.theirs = {};
}

DrivenRun::~DrivenRun() {
  channel_.close();
  retry([this] { return ::waitpid(pid_, nullptr, 0); });
}

void DrivenRun::answer(std::optional<bool> is_yes) const { channel_.send(answer_message(is_yes)); }

void DrivenRun::signal(int number) const { channel_.send_if_room({Message::Kind::forward, number}); }

void DrivenRun::note_input(std::size_t length) const {
  channel_.send({.kind = Message::Kind::input, .detail = static_cast<std::int64_t>(length)});
}

}  // namespace sbx
