#include "cli/mcp/command_tools.hpp"

#include "cli/output/verdict.hpp"
#include "core/audit/run_record.hpp"

namespace sbx::mcp {
namespace {

using namespace std::chrono_literals;

const Field command_field{"command", "string", "A bash script.", true};
const Field cwd_field{"cwd", "string",
                      "Where to start: a directory in the workspace. Default: the server's."};

std::vector<Field> output_fields() {
  return state_fields(
      {{"stdout", "string", "At most 64 KiB: its start and its end, with a mark between.", true},
       {"stderr", "string", "Likewise.", true},
       {"truncated", "boolean", "Whether either was cut.", true}});
}

bool could_not_run(const Process& process) {
  return contains(std::array{"refused", "failed", "lost"}, text_field(process.result, "outcome"));
}

ToolResult output_of(const Process& process, const ServerContext& context) {
  Json result = state_of(process);
  const Capture::Shown out = process.out.show(context.redactor()), err = process.err.show(context.redactor());
  result["stdout"] = out.text;
  result["stderr"] = err.text;
  result["truncated"] = out.dropped + err.dropped > 0;
  return {std::move(result), process.has_ended() && text_field(process.result, "outcome") != "exited"};
}

Pending run_to_end(ToolCall& call, RunRequest request) {
  request.longest = call.time("timeout_seconds", 1s).value_or(120s);
  if (request.longest.count() == 0) throw Error("timeout_seconds must be above 0");
  const Process& process = call.start(request, RunStreams::pipes({}, false));
  return
      [&process, &call, can_explain = !request.explain && !request.on_host]() -> std::optional<ToolResult> {
        if (!process.has_ended()) return std::nullopt;
        ToolResult result = output_of(process, call.context);
        if (can_explain && process.messages.empty() && result.structured["exit_code"] != 0) {
          result.structured["messages"].push_back(
              "This ran in a sandbox, which hides other files and hosts. If that may be the cause, call exec "
              "again with explain: true.");
        }
        return result;
      };
}

Pending exec(ToolCall& call) {
  RunRequest request = call.context.request_for_script(call.text("command"));
  request.explain = call.arguments.value("explain", false);
  if (!request.explain) call.session.share(request, call.context);
  return run_to_end(call, std::move(request));
}

Pending host_exec(ToolCall& call) {
  RunRequest request = call.context.request_for_script(call.text("command"));
  request.on_host = true;
  request.box_mode = BoxMode::none;
  return run_to_end(call, std::move(request));
}

Pending start(ToolCall& call) {
  RunRequest request = call.context.request_for_script(call.text("command"));
  request.is_background = true;
  request.longest = call.time("timeout_seconds", 1s).value_or(0s);
  return keep_for_client(call, std::move(request), RunStreams::pipes({}, false));
}

Pending wait(ToolCall& call) {
  return [&call, process = call.own_process(false),
          end = Clock::now() + call.time("timeout_seconds", 1s).value_or(30s)] {
    return process->has_ended() || Clock::now() >= end ? std::optional(output_of(*process, call.context))
                                                       : std::nullopt;
  };
}

Pending stop(ToolCall& call) {
  const std::shared_ptr<Process> process = call.own_process(false);
  process->kill();
  return [&call, process] {
    return process->has_ended() ? std::optional(ToolResult{output_of(*process, call.context).structured})
                                : std::nullopt;
  };
}

Pending check(ToolCall& call) {
  const ServerContext& context = call.context;
  const PolicyPlanner planner =
      context.planner_for(context.request_for_script(call.text("command")), call.text("cwd"));
  const Verdict verdict =
      without_secrets(planner.judge(context.policy(), planner.find_place()), context.redactor());
  return at_once(Json::parse(verdict_as_json(verdict)));
}

}  // namespace

Json state_of(const Process& process) {
  const char* unfinished = process.has_started ? "running" : "waiting";
  const std::optional<std::int64_t> status = number_field(process.result, "status");
  return {{"id", process.id},
          {"outcome", process.has_ended() ? text_field(process.result, "outcome") : unfinished},
          {"exit_code", status ? Json(*status) : Json()},
          {"messages", process.messages}};
}

std::vector<Field> state_fields(std::vector<Field> more) {
  more.insert(more.begin(),
              {{"id", "string", "The run's id, as in the audit log.", true},
               {"outcome", "string",
                "waiting, running, exited, signalled, timed_out, limit, refused, failed or lost.", true},
               {"exit_code", "integer|null", "As `sbx run` would exit; null until it has ended.", true},
               {"messages", "array", "What sbx says: why it was refused, or what was blocked.", true}});
  return more;
}

Pending keep_for_client(ToolCall& call, RunRequest request, RunStreams streams) {
  constexpr std::size_t most_kept = 64;
  Processes& own = call.clients_own;
  if (own.size() >= most_kept) {
    const auto oldest_ended = std::ranges::find_if(own, &Process::has_ended);
    if (oldest_ended == own.end())
      throw Error(cat("you have ", most_kept, " processes already"), "end some with kill or pty_close");
    own.erase(oldest_ended);
  }
  call.session.share(request, call.context);
  const Process& process = call.start(std::move(request), std::move(streams));
  own.push_back(call.process);
  return [&process, &call]() -> std::optional<ToolResult> {
    if (process.id.empty() && !process.has_ended()) return std::nullopt;
    if (could_not_run(process)) call.clients_own.remove(call.process);
    return ToolResult{state_of(process), could_not_run(process)};
  };
}

std::vector<Tool> command_tools() {
  const Field id{"id", "string", "What start gave.", true};
  const Field timeout{"timeout_seconds", "number",
                      "Default: 120. The policy's timeout applies if it is shorter."};
  return {
      {"exec",
       "Run a command",
       "Runs a bash script in a sandbox and waits for it. The workspace is writable; other files, "
       "credentials and the network "
       "are there only as the user's policy allows. Each call is a new shell with no input. Your commands "
       "share /tmp and localhost, so one can reach a server that another has started. "
       "A risky command goes to the user for approval.",
       {command_field,
        cwd_field,
        timeout,
        {"explain", "boolean", "Trace it in a sandbox of its own, and report what that denied."}},
       output_fields(),
       exec,
       Tool::Effect::changes,
       Tool::Needs::nothing,
       Tool::Turn::in_box},
      {"start",
       "Start a command",
       "Like exec, but returns at once with an id for wait and kill. For servers and long jobs.",
       {command_field, cwd_field, {"timeout_seconds", "number", "Default and at most: the policy's."}},
       state_fields(),
       start},
      {"wait",
       "Wait for a command",
       "Waits until a started command ends or the time is up, and gives its output so far.",
       {id,
        {"timeout_seconds", "number", "Default: 30. With 0 it only looks. The command goes on afterwards."}},
       output_fields(),
       wait,
       Tool::Effect::reads},
      {"kill", "End a command", "Ends a started command, and gives its output.", {id}, output_fields(), stop},
      {"check",
       "Judge a command",
       "Tells a script's risk, and whether the policy would allow it, ask or deny it. Runs nothing.",
       {command_field, cwd_field},
       {{"risk", "string", "low, medium, high or critical.", true},
        {"decision", "string", "allow, ask or deny.", true},
        {"parsed", "boolean", "Whether it could be read as bash.", true},
        {"programs", "array", "Those that it names.", true},
        {"findings", "array", "Each has a rule, level, reason and text.", true}},
       check,
       Tool::Effect::reads},
      {"host_exec",
       "Run a command outside the sandbox",
       "Runs a bash script with no sandbox, after the user has approved it. Only for what cannot work in "
       "exec.",
       {command_field, cwd_field, timeout},
       output_fields(),
       host_exec,
       Tool::Effect::reaches_out,
       Tool::Needs::host_commands}};
}

}  // namespace sbx::mcp
