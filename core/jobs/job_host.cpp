#include "core/jobs/job_host.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <list>

#include "core/approval/prompt.hpp"
#include "core/base/error.hpp"
#include "core/base/messages.hpp"
#include "core/jobs/job.hpp"
#include "core/model/outcome.hpp"
#include "core/redact/stream_redactor.hpp"
#include "core/sys/spawn.hpp"

namespace sbx {
namespace {

using MessageKind = Message::Kind;

constexpr std::size_t largest_piece = 8192, largest_backlog = 1 << 20, replayed_on_attach = 4096;
// What the redactor holds back is written after this much silence.
constexpr int quiet_ms = 100;

class JobHost {
 public:
  JobHost(const Detachment& how, Channel launcher, const std::function<int(RunDriver&)>& run)
      : how_(how),
        launcher_(std::move(launcher)),
        streams_(how.has_terminal ? RunStreams::terminal(24, 80) : RunStreams::pipes({}, true)),
        run_(streams_, "terminal", [&run](RunDriver& driver) { return cat(run(driver)); }) {}

  void serve() {
    while (!status_) take_turn();
    while (take_output()) continue;
    flush_redactor();
    for (Guest& guest : guests_) see_off(guest);
    if (job_) job_->conclude(*status_);
    launcher_.send({MessageKind::finished, *status_});
  }

 private:
  struct Guest {
    Channel channel;
    bool is_attached = false;
    std::string backlog;
    std::size_t typed = 0;  // and not yet recorded, since the timing of keys would give a password away

    // Of the backlog. False if there is no room for it.
    bool send_piece() {
      const bool is_sent =
          channel.send_if_room({.kind = MessageKind::output, .text = backlog.substr(0, largest_piece)});
      if (is_sent) backlog.erase(0, largest_piece);
      return is_sent;
    }
  };

  void take_turn() {
    const auto output_events = static_cast<short>(POLLIN | (input_.empty() ? 0 : POLLOUT));
    // Until the run has its directory, its output waits.
    std::vector<pollfd> waits{{run_.fd(), POLLIN, 0},
                              {job_ && !is_output_over_ ? streams_.output.get() : -1, output_events, 0},
                              {listener_.get(), POLLIN, 0},
                              {signals_.fd(), POLLIN, 0}};
    for (const Guest& guest : guests_) {
      const int events =
          (input_.size() < largest_backlog ? POLLIN : 0) | (guest.backlog.empty() ? 0 : POLLOUT);
      waits.push_back({guest.channel.fd(), static_cast<short>(events), 0});
    }
    if (::poll(waits.data(), waits.size(), redactor_ ? quiet_ms : -1) == 0) flush_redactor();
    if (waits[1].revents != 0) {
      take_output();
      if (const ssize_t size =
              input_.empty() ? 0 : ::write(streams_.output.get(), input_.data(), input_.size());
          size > 0)
        input_.erase(0, size);
    }
    if (waits[0].revents != 0) take(run_.receive());
    auto wait = waits.begin() + 4;
    guests_.remove_if([&](Guest& guest) { return !attend(guest, (wait++)->revents); });
    if (Channel guest(waits[2].revents != 0 ? ::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)
                                            : -1);
        guest.fd() >= 0)
      guests_.push_back({std::move(guest)});
    while (const auto info = signals_.next()) {
      if (means_stop(static_cast<int>(info->ssi_signo))) run_.signal(static_cast<int>(info->ssi_signo));
    }
  }

  void take(std::optional<Message> message) {
    if (!message || message->kind == MessageKind::finished) {
      status_ = message ? std::atoi(message->text.c_str())
                : job_  ? exit_code::signal_base + SIGKILL
                        : exit_code::cannot_start;
    } else if (message->kind == MessageKind::question) {
      launcher_.send(*message);
      const std::optional<Message> answer = job_ ? std::nullopt : launcher_.receive();
      run_.answer(answer ? answer_in(*answer) : std::nullopt);
    } else if (!job_ && message->kind == MessageKind::recorded) {
      const Job job(how_.state_dir, message->text);
      std::tie(lock_, listener_) = job.create(how_.has_terminal);
      spool_.emplace(job_.emplace(job).directory());
      launcher_.send(*message);
      launcher_.close();
    } else if (!job_) {
      launcher_.send(*message);
    } else if (message->kind == MessageKind::said) {
      for (int turns = 0; turns < 32 && take_output();) ++turns;
      keep(cat("sbx: ", text_of(*message), how_.has_terminal ? "\r\n" : "\n"));
    }
  }

  bool take_output() {
    std::array<char, 65536> buffer;
    const ssize_t size = job_ ? ::read(streams_.output.get(), buffer.data(), buffer.size()) : 0;
    is_output_over_ = size == 0 || (size < 0 && errno != EAGAIN);
    if (size > 0) keep({buffer.data(), static_cast<std::size_t>(size)});
    return size > 0;
  }

  void keep(std::string_view bytes) {
    if (!redactor_) redactor_.emplace(how_.redactor);
    spool_->append(redactor_->feed(bytes).bytes());
    recent_.append(bytes).erase(0, recent_.size() - std::min(recent_.size(), replayed_on_attach));
    for (Guest& guest : guests_) {
      if (guest.is_attached && guest.backlog.size() < largest_backlog) guest.backlog += bytes;
    }
  }

  void flush_redactor() {
    if (redactor_) spool_->append(redactor_->finish().bytes());
    redactor_.reset();
  }

  // False once it has left.
  bool attend(Guest& guest, short events) {
    while (!guest.backlog.empty() && guest.send_piece()) continue;
    if ((events & ~POLLOUT) == 0) return true;
    const std::optional<Message> message = guest.channel.receive();
    if (!message || (guest.is_attached && mentions(message->text, "\r")))
      record_typing(guest, message ? message->text.size() : 0);
    if (!message) return false;
    if (message->kind == MessageKind::forward) run_.signal(message->value);
    if (message->kind == MessageKind::input && how_.has_terminal) {
      input_ += message->text;
      if (!guest.is_attached) {
        record_typing(guest, message->text.size());
      } else if (!mentions(message->text, "\r")) {
        guest.typed += message->text.size();
      }
    }
    if (message->kind == MessageKind::attach) {
      const winsize size{static_cast<unsigned short>(message->value),
                         static_cast<unsigned short>(message->detail), 0, 0};
      if (size.ws_row > 0) ::ioctl(streams_.output.get(), TIOCSWINSZ, &size);
      if (!std::exchange(guest.is_attached, true))
        guest.backlog = recent_.substr(recent_.size() < replayed_on_attach ? 0 : recent_.find('\n') + 1);
    }
    return true;
  }

  void record_typing(Guest& guest, std::size_t more) {
    if (const std::size_t length = std::exchange(guest.typed, 0) + more; length > 0) run_.note_input(length);
  }

  void see_off(Guest& guest) const {
    pollfd room{guest.channel.fd(), POLLOUT, 0};
    while (!guest.backlog.empty() && ::poll(&room, 1, 1000) > 0 && guest.send_piece()) continue;
    guest.channel.send_if_room({MessageKind::finished, *status_});
  }

  const Detachment& how_;
  Channel launcher_;
  std::optional<Job> job_;
  Fd lock_, listener_;
  RunStreams streams_;
  DrivenRun run_;
  BlockedSignals held_back_;
  SignalQueue signals_;
  std::optional<SpoolWriter> spool_;
  std::optional<StreamRedactor> redactor_;
  std::list<Guest> guests_;
  std::string input_, recent_;
  std::optional<int> status_;
  bool is_output_over_ = false;
};

[[noreturn]] void become_host(const Detachment& how, Channel launcher,
                              const std::function<int(RunDriver&)>& run) {
  ::setsid();
  std::signal(SIGCHLD, SIG_DFL);
  const int nothing = ::open("/dev/null", O_RDWR | O_CLOEXEC);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(nothing, stream);
  close_all_but({launcher.fd()});
  const Channel for_failure(::fcntl(launcher.fd(), F_DUPFD_CLOEXEC, 3));
  try {
    JobHost host(how, std::move(launcher), run);
    set_process_title("sbx-background");
    ::prctl(PR_SET_DUMPABLE, 0);
    std::ignore = ::chdir("/");
    host.serve();
  } catch (const std::exception& failure) {
    for_failure.send({.kind = MessageKind::said, .text = message_of(failure)});
  }
  ::_exit(0);
}

}  // namespace

Detached detach(const Detachment& how, const std::function<int(RunDriver&)>& run) {
  auto [ours, theirs] = Channel::make_pair();
  const pid_t host = ::fork();
  if (host < 0) throw system_error("start a process", errno, "raise the limit on processes (ulimit -u)");
  if (host == 0) become_host(how, std::move(theirs), run);
  theirs.close();
  while (const std::optional<Message> message = ours.receive()) {
    if (message->kind == MessageKind::recorded) return {message->text};
    if (message->kind == MessageKind::finished) return {"", message->value};
    if (message->kind == MessageKind::said) warn(text_of(*message));
    if (message->kind != MessageKind::question) continue;
    const std::optional<bool> answer = ask_yes_or_no(text_of(*message) + "Run it? [y/N] ");
    ours.send(answer_message(answer));
  }
  return {"", exit_code::cannot_start};
}

}  // namespace sbx
