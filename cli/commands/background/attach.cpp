#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "cli/arguments/parse.hpp"
#include "cli/commands.hpp"
#include "cli/commands/background/found_run.hpp"
#include "core/base/messages.hpp"
#include "core/sys/signals.hpp"

namespace sbx {
namespace {

class RawKeyboard {
 public:
  RawKeyboard() : is_terminal_(::tcgetattr(STDIN_FILENO, &before_) == 0) {
    termios raw = before_;
    ::cfmakeraw(&raw);
    if (is_terminal_) ::tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
  }
  RawKeyboard(const RawKeyboard&) = delete;
  ~RawKeyboard() {
    if (is_terminal_) ::tcsetattr(STDIN_FILENO, TCSADRAIN, &before_);
  }

 private:
  termios before_{};
  bool is_terminal_;
};

void send_size(const ChannelToJob& host) {
  winsize size{};
  ::ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
  host.send(to_job::Attach{size.ws_row, size.ws_col});
}

// Gives the run's exit code, or nothing on detaching.
std::optional<int> stay_attached(const ChannelToJob& host, char detach_key) {
  const BlockedSignals held_back;
  const SignalQueue signals;
  const RawKeyboard keyboard;
  send_size(host);
  std::array<pollfd, 3> waits{{{host.fd(), POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}, {signals.fd(), POLLIN, 0}}};
  for (;;) {
    ::poll(waits.data(), waits.size(), -1);
    while (const auto info = signals.next()) {
      if (means_stop(static_cast<int>(info->ssi_signo))) return std::nullopt;
      if (info->ssi_signo == SIGWINCH) send_size(host);
    }
    if (waits[0].revents != 0) {
      const std::optional<from_job::Message> message = host.receive();
      if (!message) throw Error("the run has gone", "`sbx wait` tells how it ended");
      if (const auto* ended = std::get_if<from_job::Ended>(&*message)) return ended->status;
      if (!write_all(STDOUT_FILENO, std::get<from_job::Output>(*message).text)) return std::nullopt;
    }
    if (waits[1].revents == 0) continue;
    std::array<char, 4096> keys;
    const std::string_view typed(keys.data(),
                                 std::max<ssize_t>(::read(STDIN_FILENO, keys.data(), keys.size()), 0));
    if (typed.empty()) waits[1].fd = -1;
    if (const std::string_view meant = typed.substr(0, typed.find(detach_key)); !meant.empty())
      host.send(to_job::Input{std::string(meant)});
    if (contains(typed, detach_key)) return std::nullopt;
  }
}

Command::Work prepare_attach(const Arguments& arguments) {
  const std::string key = to_lower(arguments.value("detach-key").value_or("ctrl-]"));
  if (key.size() != 6 || !key.starts_with("ctrl-") ||
      !mentions("abcdefghijklmnopqrstuvwxyz\\]^_", key.substr(5)))
    throw bad_value("detach-key", key, "write one such as ctrl-q");
  return [reference = arguments.operands[0], key] {
    const FoundRun run(reference);
    if (!run.background_job().has_terminal())
      throw Error("that run has no terminal", "`sbx logs -f` follows its output");
    const ChannelToJob host = run.job.join();
    note(cat("attached; ", key, " detaches"));
    const std::optional<int> status = stay_attached(host, static_cast<char>(key[5] & 0x1f));
    if (!status) note("detached; it goes on running");
    return status.value_or(exit_code::yes);
  };
}

}  // namespace

const Command attach_command{
    .name = "attach",
    .summary = "join a background run's terminal",
    .operands = "RUN",
    .options =
        [] {
          return std::vector<Option>{{"detach-key", "KEY", "leaves it running (default: ctrl-])"}};
        },
    .prepare = prepare_attach};

}  // namespace sbx
