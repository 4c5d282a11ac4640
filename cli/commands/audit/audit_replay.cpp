#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "cli/arguments/parse.hpp"
#include "cli/commands.hpp"
#include "cli/commands/audit/asciicast.hpp"
#include "cli/commands/audit/filters.hpp"
#include "cli/commands/audit/run_text.hpp"
#include "cli/output/terminal_filter.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/messages.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/fd.hpp"
#include "policy/config/load.hpp"

namespace sbx {
namespace {

constexpr std::string_view replay_formats[] = {"text", "asciicast"};
constexpr std::string_view replay_streams[] = {"stdout", "stderr"};
constexpr std::int64_t normal_speed = 1000;
constexpr Duration longest_max_pause = std::chrono::hours(24);

struct ReplayRequest {
  std::string reference;
  Strings streams;  // empty for all
  std::int64_t speed = normal_speed;
  Duration max_pause{2000};
  bool is_raw = false;
  bool as_asciicast = false;
};

// Ctrl-C must not leave the prompt in the recording's colours.
void reset_style_and_end(int signal) {
  write_all(STDOUT_FILENO, "\x1b[0m\n");
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

class Playback {
 public:
  Playback(const ReplayRequest& request, const Json& run) : request_(request), run_(run) {
    if (is_live_ && std::signal(SIGINT, SIG_IGN) != SIG_IGN) std::signal(SIGINT, reset_style_and_end);
  }

  bool has_begun() const { return has_begun_; }

  void play(const Json& output) {
    if (!std::exchange(has_begun_, true)) begin(output);
    dropped_ += static_cast<Bytes>(number_field(output, "dropped").value_or(0));
    const std::string bytes = text_field(output, "data");
    const bool is_wanted =
        request_.streams.empty() || contains(request_.streams, text_field(output, "stream"));
    if (bytes.empty() || !is_wanted) return;
    // The streams are held back apart from each other, so their times may be a little out of order.
    const Duration at = std::max(at_, Duration(number_field(output, "at_ms").value_or(0)));
    if (is_live_) pause_for(at - at_);
    at_ = at;
    if (request_.as_asciicast) return print(asciicast_event(at, bytes, came_from_terminal_));
    print(is_filtered() ? filter_.feed(bytes) : bytes);
  }

  void finish() {
    if (is_filtered()) print(filter_.finish());
    if (filter_.has_left_out_any())
      note("some terminal controls were left out; if you trust the run, add --raw");
    if (dropped_ > 0) warn(cat("the recording reached its bound, and lacks the last ", size_text(dropped_)));
  }

 private:
  bool is_filtered() const { return is_live_ && !request_.is_raw; }

  void begin(const Json& first) {
    came_from_terminal_ = first.contains("terminal") && first["terminal"] == true;
    if (request_.as_asciicast) print(asciicast_header(run_, first));
  }

  // By a running deadline, so that many short pauses add up to the right length.
  void pause_for(Duration recorded) {
    const std::chrono::microseconds pause = std::min(recorded, request_.max_pause);
    due_ += pause * normal_speed / request_.speed;
    std::this_thread::sleep_until(due_);
  }

  const ReplayRequest& request_;
  const Json& run_;
  const bool is_live_ = !request_.as_asciicast && ::isatty(STDOUT_FILENO) != 0;
  TerminalFilter filter_;
  std::chrono::steady_clock::time_point due_ = std::chrono::steady_clock::now();
  Duration at_{0};
  Bytes dropped_ = 0;
  bool has_begun_ = false;
  bool came_from_terminal_ = false;
};

int replay_run(const ReplayRequest& request) {
  const Caller caller = current_caller();
  const LogReader log(audit_directory(caller));
  const std::string id = resolve_run(log, request.reference, caller);
  const Json run = log.run(id);
  Playback playback(request, run);
  log.each_event(id, [&playback](const Json& event) {
    if (text_field(event, "type") == "output") playback.play(event);
  });
  if (!playback.has_begun()) {
    throw Error(cat("no output of run ", short_id(id), " is on record"),
                "to keep a command's output, start it with `sbx run --record`");
  }
  playback.finish();
  return exit_code::yes;
}

// In thousandths, as a number of seconds is read into milliseconds.
std::int64_t speed_from(const std::string& text) {
  const bool is_number = text.find_first_not_of("0123456789.") == std::string::npos;
  const Duration speed = is_number ? parse_duration(text).value_or(Duration(0)) : Duration(0);
  if (speed.count() <= 0) throw bad_value("speed", text, "give a factor such as 2 or 0.5");
  return speed.count();
}

Duration max_pause_from(const std::string& text) {
  const std::optional<Duration> pause = parse_duration(text);
  if (!pause) throw bad_value("max-pause", text, "write it like 500ms or 10s; 0 plays without pauses");
  return std::min(*pause, longest_max_pause);
}

std::vector<Option> audit_replay_options() {
  return {{"speed", "FACTOR", "play so many times as fast"},
          {"max-pause", "DURATION", "shorten longer pauses to this (default 2s)"},
          {"stream", "stdout|stderr", "only this stream"},
          {"raw", "", "send the terminal every recorded control, harmless or not"},
          {"format", "text|asciicast", "asciicast writes a file for asciinema and its players"}};
}

Command::Work prepare_audit_replay(const Arguments& arguments) {
  ReplayRequest request{
      .reference = arguments.operands[0],
      .streams = choices_from(arguments, "stream", replay_streams),
      .is_raw = arguments.has("raw"),
      .as_asciicast = contains(choices_from(arguments, "format", replay_formats), "asciicast")};
  if (const auto speed = arguments.value("speed")) request.speed = speed_from(*speed);
  if (const auto pause = arguments.value("max-pause")) request.max_pause = max_pause_from(*pause);
  return [request] { return replay_run(request); };
}

}  // namespace

const Command audit_replay_command{.name = "audit replay",
                                   .summary = "play the recorded output of a run",
                                   .operands = "RUN",
                                   .options = audit_replay_options,
                                   .prepare = prepare_audit_replay};

}  // namespace sbx
