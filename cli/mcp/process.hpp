#pragma once

#include <chrono>
#include <nlohmann/json.hpp>

#include "cli/mcp/capture.hpp"
#include "core/base/json.hpp"
#include "core/jobs/driven_run.hpp"

namespace sbx::mcp {

using Clock = std::chrono::steady_clock;

// A run that the server has started for a client, and what has come of it so far.
class Process {
 public:
  // BODY gives a JSON object.
  Process(RunStreams streams, std::size_t kept, const DrivenRun::Body& body);

  void add_waits(std::vector<pollfd>& waits) const;
  // WAITS are the three that it added.
  void work(const pollfd* waits);

  void answer(std::optional<bool> is_yes);
  // False if too much is still unread.
  bool type(std::string_view text);
  void kill() const;

  bool is_terminal() const { return streams_.is_terminal; }
  bool is_reaped() const { return !run_; }
  bool has_ended() const { return !result.is_null(); }

  std::string command;
  std::string id;  // once it is in the log
  bool has_started = false;
  std::optional<std::string> question;  // until it is answered
  Strings messages;                     // sbx's own
  Capture out, err;
  Clock::time_point last_output = Clock::now();
  Json result = Json::value_t::null;

 private:
  bool read_some(Fd& source, Capture& into);
  void take(const std::optional<from_run::Message>& message);

  RunStreams streams_;
  std::optional<DrivenRun> run_;
  std::string input_;
};

}  // namespace sbx::mcp
