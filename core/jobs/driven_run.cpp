#include "core/jobs/driven_run.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>

#include "core/base/error.hpp"
#include "core/base/messages.hpp"
#include "core/base/text.hpp"
#include "core/sys/spawn.hpp"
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

void become_run(bool is_terminal, ChannelToDriver channel, const std::string& approver,
                const DrivenRun::Body& body) {
  if (is_terminal) ::ioctl(STDIN_FILENO, TIOCSCTTY, 0);
  // Whatever the driver was started with or has set, its command gets the usual.
  for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
  unblock_signals();
  RunDriver driver(std::move(channel), approver);
  set_message_sink([&driver](const std::string& text) { driver.tell(from_run::Said{text}); });
  try {
    driver.tell(from_run::Result{body(driver)});
  } catch (const std::exception& failure) {
    warn(message_of(failure));
  }
}

}  // namespace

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
  auto ends = ChannelToRun::make_pair();
  const std::array<Fd, 3> theirs = std::move(streams.theirs);
  pid_ = spawn({{theirs[0].get(), theirs[1].get(), theirs[2].get()}, {ends.second.fd()}, true},
               [&] { become_run(streams.is_terminal, std::move(ends.second), approver, body); });
  channel_ = std::move(ends.first);
}

DrivenRun::~DrivenRun() {
  channel_.close();
  await_child(pid_);
}

void DrivenRun::signal(int number) const {
  if (channel_.has_room()) channel_.send(to_run::Signal{number});
}

}  // namespace sbx
