#include "core/ipc/driver.hpp"

#include <chrono>

#include "core/sys/files.hpp"

namespace sbx {

void RunDriver::tell(Message::Kind kind, std::string_view text) const {
  constexpr std::size_t longest_inline = 8000;
  channel_.send(text.size() <= longest_inline ? Message{.kind = kind, .text = std::string(text)}
                                              : Message{.kind = kind, .descriptor = memory_file(text)});
}

std::string text_of(const Message& message) {
  if (!message.descriptor) return message.text;
  ::lseek(message.descriptor.get(), 0, SEEK_SET);
  return read_all(message.descriptor.get(), 256 << 20).value_or("");
}

Message answer_message(std::optional<bool> is_yes) {
  return {Message::Kind::answer, !is_yes ? -1 : *is_yes ? 1 : 0};
}

std::optional<bool> answer_in(const Message& message) {
  return message.value < 0 ? std::nullopt : std::optional(message.value == 1);
}

void RunDriver::tell_recorded(const std::string& id, bool starts) const {
  channel_.send({.kind = Message::Kind::recorded, .value = starts ? 1 : 0, .text = id});
}

std::optional<Message> RunDriver::take_message() {
  std::optional<Message> message = channel_.receive();
  is_gone_ = !message;
  if (!message || message->kind == Message::Kind::forward) {
    signals_.push_back(message ? message->value : SIGKILL);
    is_called_off_ = is_called_off_ || means_stop(signals_.back());
  }
  if (message && message->kind == Message::Kind::input && input_listener_)
    input_listener_(static_cast<Bytes>(message->detail));
  return message;
}

std::optional<bool> RunDriver::ask(const std::string& question) {
  tell(Message::Kind::question, question);
  while (!is_called_off_) {
    const std::optional<Message> message = take_message();
    if (message && message->kind == Message::Kind::answer) return answer_in(*message);
  }
  return false;
}

std::optional<Duration> RunDriver::add_waits(std::vector<pollfd>& waits) {
  waits.push_back({is_gone_ ? -1 : channel_.fd(), POLLIN, 0});
  return signals_.empty() ? std::nullopt : std::optional(Duration(0));
}

void RunDriver::work(std::span<const pollfd> waits) {
  if (waits[0].revents != 0) take_message();
}

int RunDriver::next_signal() {
  if (signals_.empty()) return 0;
  const int signal = signals_.front();
  signals_.pop_front();
  return signal;
}

bool Waiter::sleep(Duration time) const {
  const auto end = std::chrono::steady_clock::now() + time;
  while (driver_ == nullptr || !driver_->is_called_off()) {
    while (const auto info = signals_.next()) {
      if (means_stop(static_cast<int>(info->ssi_signo))) return false;
    }
    const auto left = std::chrono::ceil<Duration>(end - std::chrono::steady_clock::now());
    if (left.count() <= 0) return true;
    std::vector<pollfd> waits;
    if (driver_ != nullptr) driver_->add_waits(waits);
    waits.push_back({signals_.fd(), POLLIN, 0});
    ::poll(waits.data(), waits.size(), static_cast<int>(left.count()));
    if (driver_ != nullptr) driver_->work(waits);
  }
  return false;
}

}  // namespace sbx
