#include "core/ipc/driver.hpp"

#include <chrono>

namespace sbx {

to_run::Message RunDriver::take_message() {
  const std::optional<to_run::Message> received = channel_.receive();
  is_gone_ = !received;
  const to_run::Message message = received.value_or(to_run::Signal{SIGKILL});
  if (const auto* signal = std::get_if<to_run::Signal>(&message)) {
    signals_.push_back(signal->number);
    is_called_off_ = is_called_off_ || means_stop(signal->number);
  }
  if (const auto* typed = std::get_if<to_run::Typed>(&message); typed != nullptr && input_listener_)
    input_listener_(typed->length);
  if (const auto* answer = std::get_if<to_run::Answer>(&message); answer != nullptr && !questions_.empty()) {
    if (answer->is_yes) questions_.front().second(*answer->is_yes);
    questions_.pop_front();
    if (!questions_.empty()) tell(from_run::Question{questions_.front().first});
  }
  return message;
}

void RunDriver::ask_meanwhile(std::string question, std::function<void(bool)> on_answer) {
  questions_.emplace_back(std::move(question), std::move(on_answer));
  if (questions_.size() == 1) tell(from_run::Question{questions_.front().first});
}

std::optional<bool> RunDriver::ask(const std::string& question) {
  tell(from_run::Question{question});
  while (!is_called_off_) {
    const to_run::Message message = take_message();
    if (const auto* answer = std::get_if<to_run::Answer>(&message)) return answer->is_yes;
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

bool InterruptibleSleep::sleep(Duration time) const {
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
