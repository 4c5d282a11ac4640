#include "core/approval/prompt.hpp"

#include <poll.h>
#include <termios.h>

#include <array>

#include "core/base/text.hpp"
#include "core/sys/signals.hpp"
#include "core/sys/streams.hpp"

namespace sbx {
namespace {

// The program that started sbx may have left the terminal raw.
class LineMode {
 public:
  explicit LineMode(int terminal) : terminal_(terminal), has_before_(::tcgetattr(terminal, &before_) == 0) {
    termios lines = before_;
    lines.c_lflag |= ICANON | ECHO | ISIG;
    lines.c_iflag |= ICRNL;
    lines.c_oflag |= OPOST | ONLCR;
    // What was typed before the question is no answer to it.
    if (has_before_) ::tcsetattr(terminal, TCSAFLUSH, &lines);
  }
  LineMode(const LineMode&) = delete;
  LineMode& operator=(const LineMode&) = delete;
  ~LineMode() {
    if (has_before_) ::tcsetattr(terminal_, TCSANOW, &before_);
  }

 private:
  int terminal_;
  termios before_{};
  bool has_before_;
};

// Nothing for an end of input or an interruption.
std::optional<std::string> read_answer(int terminal, const SignalQueue& signals) {
  std::array<pollfd, 2> events{{{terminal, POLLIN, 0}, {signals.fd(), POLLIN, 0}}};
  std::array<char, 4096> line;
  for (;;) {
    ::poll(events.data(), events.size(), -1);
    while (const auto info = signals.next()) {
      if (!contains(std::array{SIGCHLD, SIGCONT, SIGURG, SIGWINCH}, static_cast<int>(info->ssi_signo)))
        return std::nullopt;
    }
    const ssize_t size = ::read(terminal, line.data(), line.size());
    if (size > 0 && line[size - 1] == '\n') return std::string(line.data(), size);
    if (size >= 0 || errno != EAGAIN) return std::nullopt;
  }
}

}  // namespace

std::optional<std::string> ask_for_word(std::string_view question) {
  const Fd terminal = open_controlling_terminal();
  if (!terminal || ::tcgetpgrp(terminal.get()) != ::getpgrp()) return std::nullopt;
  // Ctrl-C is an answer too, and must reach the log.
  const BlockedSignals held_back;
  const SignalQueue signals;
  const LineMode mode(terminal.get());
  if (!write_all(terminal.get(), question)) return std::nullopt;
  const std::optional<std::string> answer = read_answer(terminal.get(), signals);
  if (!answer) write_all(terminal.get(), "\n");
  return to_lower(trim(answer.value_or("")));
}

std::optional<bool> ask_yes_or_no(std::string_view question) {
  const std::optional<std::string> word = ask_for_word(question);
  return word ? std::optional(word == "y" || word == "yes") : std::nullopt;
}

}  // namespace sbx
