#pragma once

#include <deque>
#include <functional>

#include "core/ipc/channel.hpp"
#include "core/model/service.hpp"
#include "core/sys/signals.hpp"

namespace sbx {

namespace to_run {

struct Signal {
  int number = 0;
};
struct Answer {
  std::optional<bool> is_yes;  // nothing if nobody could be asked
};
// So many bytes were typed into its terminal.
struct Typed {
  Bytes length = 0;
};

using Message = std::variant<Signal, Answer, Typed>;

}  // namespace to_run

namespace from_run {

// One of sbx's own messages.
struct Said {
  std::string text;
  auto fields() { return std::tie(text); }
};
struct Question {
  std::string text;
  auto fields() { return std::tie(text); }
};
struct Recorded {
  std::string id;
  bool starts = false;  // rather than waits
  auto fields() { return std::tie(id, starts); }
};
// The last message, in a form that the driver has chosen.
struct Result {
  std::string text;
  auto fields() { return std::tie(text); }
};

using Message = std::variant<Said, Question, Recorded, Result>;

}  // namespace from_run

using ChannelToRun = Channel<from_run::Message, to_run::Message>;
using ChannelToDriver = ChannelToRun::Peer;

// A run's end of the line to the process that has started it and stands in for its terminal: the host of a
// background run, or the MCP server. If that goes away, the command is killed.
class RunDriver final : public Service {
 public:
  // APPROVER is what the record calls those who answer there.
  RunDriver(ChannelToDriver channel, std::string approver)
      : channel_(std::move(channel)), approver_(std::move(approver)) {}

  // Nothing if nobody can be asked.
  std::optional<bool> ask(const std::string& question);
  // The same without waiting, one question at a time. ON_ANSWER is not called if nobody can be asked.
  void ask_meanwhile(std::string question, std::function<void(bool)> on_answer);
  const std::string& approver() const { return approver_; }
  void tell(const from_run::Message& message) const { channel_.send(message); }
  void drop_questions() { questions_.clear(); }
  void on_input(std::function<void(Bytes)> listener) { input_listener_ = std::move(listener); }

  bool is_called_off() const { return is_called_off_; }
  bool is_gone() const { return is_gone_; }

  std::optional<Duration> add_waits(std::vector<pollfd>& waits) override;
  void work(std::span<const pollfd> waits) override;
  int next_signal() override;

 private:
  to_run::Message take_message();

  ChannelToDriver channel_;
  std::string approver_;
  std::function<void(Bytes)> input_listener_;
  std::deque<int> signals_;
  std::deque<std::pair<std::string, std::function<void(bool)>>> questions_;
  bool is_called_off_ = false;
  bool is_gone_ = false;
};

// Sleeps in a way that a signal or a driver can cut short, so that the run still gets to record its end.
class InterruptibleSleep {
 public:
  explicit InterruptibleSleep(RunDriver* driver) : driver_(driver) {}
  // False if it was told to stop.
  bool sleep(Duration time) const;

 private:
  RunDriver* driver_;
  BlockedSignals held_back_;
  SignalQueue signals_;
};

}  // namespace sbx
