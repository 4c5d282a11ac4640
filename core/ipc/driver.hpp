#pragma once

#include <deque>
#include <functional>

#include "core/ipc/channel.hpp"
#include "core/model/service.hpp"
#include "core/sys/signals.hpp"

namespace sbx {

// A run's end of the line to the process that has started it and stands in for its terminal: the host of a
// background run, or the MCP server. If that goes away, the command is killed.
class RunDriver final : public Service {
 public:
  // APPROVER is what the record calls those who answer there.
  RunDriver(Channel channel, std::string approver)
      : channel_(std::move(channel)), approver_(std::move(approver)) {}

  // Nothing if nobody can be asked.
  std::optional<bool> ask(const std::string& question);
  const std::string& approver() const { return approver_; }
  void tell_recorded(const std::string& id, bool starts) const;
  void tell(Message::Kind kind, std::string_view text) const;
  void on_input(std::function<void(Bytes)> listener) { input_listener_ = std::move(listener); }

  bool is_called_off() const { return is_called_off_; }
  bool is_gone() const { return is_gone_; }

  std::optional<Duration> add_waits(std::vector<pollfd>& waits) override;
  void work(std::span<const pollfd> waits) override;
  int next_signal() override;

 private:
  std::optional<Message> take_message();

  Channel channel_;
  std::string approver_;
  std::function<void(Bytes)> input_listener_;
  std::deque<int> signals_;
  bool is_called_off_ = false;
  bool is_gone_ = false;
};

// Sleeps in a way that a signal or a driver can cut short, so that the run still gets to record its end.
class Waiter {
 public:
  explicit Waiter(RunDriver* driver) : driver_(driver) {}
  // False if it was told to stop.
  bool sleep(Duration time) const;

 private:
  RunDriver* driver_;
  BlockedSignals held_back_;
  SignalQueue signals_;
};

// Of a message that RunDriver::tell has sent.
std::string text_of(const Message& message);

// An answer to a question. Nothing means that nobody could be asked.
Message answer_message(std::optional<bool> is_yes);
std::optional<bool> answer_in(const Message& message);

}  // namespace sbx
