#include "core/jobs/job_host.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <list>

#include "core/approval/approval.hpp"
#include "core/base/error.hpp"
#include "core/base/messages.hpp"
#include "core/jobs/job.hpp"
#include "core/model/outcome.hpp"
#include "core/redact/stream_redactor.hpp"
#include "core/sys/process_traits.hpp"
#include "core/sys/spawn.hpp"

namespace sbx {
namespace {

constexpr std::size_t largest_piece = 8192, largest_backlog = 1 << 20, replayed_on_attach = 4096;
// What the redactor holds back is written after this much silence.
constexpr int quiet_ms = 100;

class JobHost {
 public:
  JobHost(const Detachment& how, ChannelToDriver launcher, const std::function<int(RunDriver&)>& run)
      : how_(how),
        launcher_(std::move(launcher)),
        streams_(how.has_terminal ? RunStreams::terminal(24, 80) : RunStreams::pipes({}, true)),
        run_(streams_, "terminal", [&run](RunDriver& driver) { return cat(run(driver)); }) {}

  void serve() {
    while (!status_) take_turn();
    while (take_output()) continue;
    flush_redactor();
    for (Client& client : clients_) finish_with(client);
    if (job_) job_->conclude(*status_);
    launcher_.send(from_run::Result{cat(*status_)});
  }

 private:
  struct Client {
    ChannelToJob::Peer channel;
    bool is_attached = false;
    std::string backlog;
    std::size_t typed = 0;  // and not yet recorded, since the timing of keys would give a password away

    // Of the backlog. False if there is no room for it.
    bool send_piece() {
      if (!channel.has_room()) return false;
      channel.send(from_job::Output{backlog.substr(0, largest_piece)});
      backlog.erase(0, largest_piece);
      return true;
    }
  };

  void take_turn() {
    const auto output_events = static_cast<short>(POLLIN | (input_.empty() ? 0 : POLLOUT));
    // Until the run has its directory, its output waits.
    std::vector<pollfd> waits{{run_.fd(), POLLIN, 0},
                              {job_ && !is_output_over_ ? streams_.output.get() : -1, output_events, 0},
                              {listener_.get(), POLLIN, 0},
                              {signals_.fd(), POLLIN, 0}};
    for (const Client& client : clients_) {
      const int events =
          (input_.size() < largest_backlog ? POLLIN : 0) | (client.backlog.empty() ? 0 : POLLOUT);
      waits.push_back({client.channel.fd(), static_cast<short>(events), 0});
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
    clients_.remove_if([&](Client& client) { return !serve_client(client, (wait++)->revents); });
    if (Fd socket{waits[2].revents != 0 ? ::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC) : -1})
      clients_.push_back({ChannelToJob::Peer(std::move(socket))});
    while (const auto info = signals_.next()) {
      if (means_stop(static_cast<int>(info->ssi_signo))) run_.signal(static_cast<int>(info->ssi_signo));
    }
  }

  // Until the run is in the log, the sbx that was started still waits, and gets its messages and questions.
  void take(const std::optional<from_run::Message>& message) {
    if (!message) {
      status_ = job_ ? exit_code::signal_base + SIGKILL : exit_code::cannot_start;
      return;
    }
    std::visit(
        Overloaded{[&](const from_run::Result& result) { status_ = std::atoi(result.text.c_str()); },
                   [&](const from_run::Question& question) {
                     launcher_.send(question);
                     run_.answer(launcher_.receive_only<to_run::Answer>().value_or(to_run::Answer()).is_yes);
                   },
                   [&](const from_run::Recorded& recorded) {
                     if (job_) return;
                     const Job job(how_.state_dir, recorded.id);
                     std::tie(lock_, listener_) = job.create(how_.has_terminal);
                     spool_.emplace(job_.emplace(job).directory());
                     launcher_.send(recorded);
                     launcher_.close();
                   },
                   [&](const from_run::Said& said) {
                     if (!job_) return launcher_.send(said);
                     for (int turns = 0; turns < 32 && take_output();) ++turns;
                     keep(cat("sbx: ", said.text, how_.has_terminal ? "\r\n" : "\n"));
                   }},
        *message);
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
    for (Client& client : clients_) {
      if (client.is_attached && client.backlog.size() < largest_backlog) client.backlog += bytes;
    }
  }

  void flush_redactor() {
    if (redactor_) spool_->append(redactor_->finish().bytes());
    redactor_.reset();
  }

  // False once it has left.
  bool serve_client(Client& client, short events) {
    while (!client.backlog.empty() && client.send_piece()) continue;
    if ((events & ~POLLOUT) == 0) return true;
    const std::optional<to_job::Message> message = client.channel.receive();
    if (!message) {
      record_typing(client);
      return false;
    }
    std::visit(Overloaded{[&](const to_job::Signal& signal) { run_.signal(signal.number); },
                          [&](const to_job::Input& input) {
                            if (!how_.has_terminal) return;
                            input_ += input.text;
                            client.typed += input.text.size();
                            if (!client.is_attached || mentions(input.text, "\r")) record_typing(client);
                          },
                          [&](const to_job::Attach& window) {
                            const winsize size{window.rows, window.columns, 0, 0};
                            if (size.ws_row > 0) ::ioctl(streams_.output.get(), TIOCSWINSZ, &size);
                            if (!std::exchange(client.is_attached, true))
                              client.backlog = recent_.substr(
                                  recent_.size() < replayed_on_attach ? 0 : recent_.find('\n') + 1);
                          }},
               *message);
    return true;
  }

  void record_typing(Client& client) {
    if (const std::size_t length = std::exchange(client.typed, 0); length > 0) run_.note_input(length);
  }

  void finish_with(Client& client) const {
    pollfd room{client.channel.fd(), POLLOUT, 0};
    while (!client.backlog.empty() && ::poll(&room, 1, 1000) > 0 && client.send_piece()) continue;
    if (client.channel.has_room()) client.channel.send(from_job::Ended{*status_});
  }

  const Detachment& how_;
  ChannelToDriver launcher_;
  std::optional<Job> job_;
  Fd lock_, listener_;
  RunStreams streams_;
  DrivenRun run_;
  BlockedSignals held_back_;
  SignalQueue signals_;
  std::optional<SpoolWriter> spool_;
  std::optional<StreamRedactor> redactor_;
  std::list<Client> clients_;
  std::string input_, recent_;
  std::optional<int> status_;
  bool is_output_over_ = false;
};

void become_host(const Detachment& how, ChannelToDriver launcher, const std::function<int(RunDriver&)>& run) {
  std::signal(SIGCHLD, SIG_DFL);
  const ChannelToDriver for_failure(Fd(::fcntl(launcher.fd(), F_DUPFD_CLOEXEC, 3)));
  try {
    JobHost host(how, std::move(launcher), run);
    set_process_title("sbx-background");
    ::prctl(PR_SET_DUMPABLE, 0);
    std::ignore = ::chdir("/");
    host.serve();
  } catch (const std::exception& failure) {
    for_failure.send(from_run::Said{message_of(failure)});
  }
}

}  // namespace

Detached detach(const Detachment& how, const std::function<int(RunDriver&)>& run) {
  auto ends = ChannelToRun::make_pair();
  spawn({{-1, -1, -1}, {ends.second.fd()}, true}, [&] { become_host(how, std::move(ends.second), run); });
  ends.second.close();
  const ChannelToRun& host = ends.first;
  while (const std::optional<from_run::Message> message = host.receive()) {
    if (const auto* recorded = std::get_if<from_run::Recorded>(&*message)) return {recorded->id};
    if (const auto* result = std::get_if<from_run::Result>(&*message))
      return {"", std::atoi(result->text.c_str())};
    if (const auto* said = std::get_if<from_run::Said>(&*message)) warn(said->text);
    if (const auto* question = std::get_if<from_run::Question>(&*message))
      host.send(to_run::Answer{ask_to_run(question->text)});
  }
  return {"", exit_code::cannot_start};
}

}  // namespace sbx
