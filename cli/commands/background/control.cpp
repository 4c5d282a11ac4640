#include <poll.h>

#include <csignal>
#include <cstring>
#include <nlohmann/json.hpp>

#include "cli/arguments/parse.hpp"
#include "cli/commands.hpp"
#include "cli/commands/background/found_run.hpp"
#include "cli/output/print.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/messages.hpp"
#include "core/model/outcome.hpp"
#include "core/sys/signals.hpp"

namespace sbx {
namespace {

// False if the time has run out.
bool await_end(const FoundRun& run, std::optional<Duration> timeout) {
  const auto start = std::chrono::steady_clock::now();
  for (int pause_ms = 1; run.job.is_alive() || is_unfinished(run.log.run(run.id));
       pause_ms = std::min(2 * pause_ms, 50)) {
    if (timeout && std::chrono::steady_clock::now() - start >= *timeout) return false;
    ::poll(nullptr, 0, pause_ms);
  }
  return true;
}

Json last_attempt_of(const FoundRun& run) {
  Json last = run.log.run(run.id);
  if (!run.job.exists()) return last;
  bool is_found = false;
  run.log.each_run(
      {.since = parse_time(text_field(last, "started")), .workspaces = {text_field(last, "workspace")}},
      [&](const Json& record) {
        if (first_attempt_of(record) == run.job.id() && !std::exchange(is_found, true)) last = record;
      });
  return last;
}

int status_of_run(const FoundRun& run) {
  std::optional<std::int64_t> status = run.job.status();
  if (!status) {
    run.log.each_event(text_field(last_attempt_of(run), "id"), [&status](const Json& event) {
      if (holds_end(event)) status = number_field(event, "status");
    });
  }
  if (!status) warn("that run was lost: sbx was killed before it could record the end");
  return static_cast<int>(status.value_or(exit_code::signal_base + SIGKILL));
}

Command::Work prepare_wait(const Arguments& arguments) {
  return [arguments, timeout = duration_from(arguments, "timeout")] {
    try {
      const FoundRun run(arguments.operands[0]);
      const bool has_ended = await_end(run, timeout);
      if (arguments.has("json")) print(to_json_line(last_attempt_of(run)) + '\n');
      if (!has_ended) note("it is still running");
      return has_ended ? status_of_run(run) : exit_code::timed_out;
    } catch (const Error& failure) {
      warn(failure.message());
      return exit_code::cannot_start;
    }
  };
}

int signal_named(const std::string& text) {
  const std::string name = to_lower(text).substr(to_lower(text).starts_with("sig") ? 3 : 0);
  for (int number = 1; number < SIGRTMIN; ++number) {
    const std::string_view known = signal_name(number);
    if (!known.empty() && (name == to_lower(known) || name == cat(number))) return number;
  }
  throw bad_value("signal", text, "name one such as TERM, INT or KILL");
}

Command::Work prepare_kill(const Arguments& arguments) {
  const std::optional<std::string> named = arguments.value("signal");
  return [reference = arguments.operands[0], signal = named ? signal_named(*named) : 0,
          grace = duration_from(arguments, "grace")] {
    const FoundRun run(reference);
    const ChannelToJob host = run.background_job().join();
    host.send(to_job::Signal{signal != 0 ? signal : SIGTERM});
    if (signal != 0 && signal != SIGKILL) return exit_code::yes;
    if (!await_end(run, grace.value_or(Duration(2000)))) host.send(to_job::Signal{SIGKILL});
    if (!await_end(run, Duration(60'000))) throw Error("that run has been killed, but has not yet ended");
    return exit_code::yes;
  };
}

Command::Work prepare_send(const Arguments& arguments) {
  return [arguments] {
    const FoundRun run(arguments.operands[0]);
    if (!run.background_job().has_terminal())
      throw Error("that run has no terminal to type into", "start it with --detach --pty");
    std::string text = arguments.operands[1];
    if (!arguments.has("no-newline") && !text.ends_with('\n') && !text.ends_with('\r')) text += '\r';
    run.job.join().send(to_job::Input{text});
    return exit_code::yes;
  };
}

}  // namespace

const Command wait_command{.name = "wait",
                           .summary = "wait for a run, and exit as it did",
                           .operands = "RUN",
                           .options =
                               [] {
                                 return std::vector<Option>{
                                     {"timeout", "TIME", "exit 124 if it is still running by then"},
                                     json_option};
                               },
                           .prepare = prepare_wait};
const Command kill_command{.name = "kill",
                           .summary = "end a background run",
                           .operands = "RUN",
                           .options =
                               [] {
                                 return std::vector<Option>{
                                     {"signal", "NAME", "send just this signal", 's'},
                                     {"grace", "TIME", "between TERM and KILL (default: 2s)"}};
                               },
                           .prepare = prepare_kill};
const Command send_command{
    .name = "send",
    .summary = "type a line into a background run's terminal",
    .operands = "RUN TEXT",
    .options =
        [] {
          return std::vector<Option>{{"no-newline", "", "do not press Enter after it", 'n'}};
        },
    .prepare = prepare_send};

}  // namespace sbx
