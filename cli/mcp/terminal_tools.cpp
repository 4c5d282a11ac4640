#include "cli/mcp/command_tools.hpp"

namespace sbx::mcp {
namespace {

Pending pty_create(ToolCall& call) {
  const auto size = [&call](const char* name, std::uint64_t usual) {
    return static_cast<int>(std::clamp<std::uint64_t>(call.arguments.value(name, usual), 1, 1000));
  };
  const std::string command = call.text("command");
  return keep_for_client(call, call.context.request_for_script(command.empty() ? "bash" : command),
                         RunStreams::terminal(size("rows", 24), size("columns", 80)));
}

Pending pty_write(ToolCall& call) {
  const std::shared_ptr<Process> process = call.own_process(true);
  if (process->has_ended() || !process->has_started)
    throw Error("its command is not running", "pty_read tells more");
  const std::string text = call.text("text");
  if (!process->type(text)) throw Error("its command has not read what was typed before");
  return at_once({{"written", text.size()}});
}

Pending pty_read(ToolCall& call) {
  const Duration settle = call.time("settle_ms", Duration(1)).value_or(Duration(200));
  const Clock::time_point begin = Clock::now(),
                          end = begin + call.time("timeout_ms", Duration(1)).value_or(Duration(5000));
  return [&call, process = call.own_process(true), settle, begin, end]() -> std::optional<ToolResult> {
    const bool has_settled =
        process->out.total() > 0 && Clock::now() - std::max(process->last_output, begin) >= settle;
    if (!process->has_ended() && !has_settled && Clock::now() < end) return std::nullopt;
    const Capture::Shown shown = process->out.take(call.context.redactor(), process->has_ended());
    Json result = state_of(*process);
    result["output"] = shown.text;
    result["dropped_bytes"] = shown.dropped;
    process->messages.clear();
    return ToolResult{std::move(result)};
  };
}

Pending pty_close(ToolCall& call) {
  const std::shared_ptr<Process> process = call.own_process(true);
  process->kill();
  return [&call, process]() -> std::optional<ToolResult> {
    if (!process->has_ended()) return std::nullopt;
    call.clients_own.remove(process);
    return ToolResult{state_of(*process)};
  };
}

Pending pty_list(ToolCall& call) {
  Json terminals = Json::array();
  for (const std::shared_ptr<Process>& process : call.clients_own) {
    if (process->is_terminal()) terminals.emplace_back(state_of(*process))["command"] = process->command;
  }
  return at_once({{"terminals", terminals}});
}

}  // namespace

std::vector<Tool> terminal_tools() {
  const Field id{"id", "string", "What pty_create gave.", true};
  return {
      {"pty_create",
       "Open a terminal",
       "Starts an interactive program, such as a REPL or a debugger, on a terminal in the sandbox.",
       {{"command", "string", "A bash script. Default: bash itself."},
        {"cwd", "string", "Where to start."},
        {"rows", "integer", "Default: 24."},
        {"columns", "integer", "Default: 80."}},
       state_fields(),
       pty_create},
      {"pty_write",
       "Type into a terminal",
       "Types text. End a line with \\n; \\u0003 is Ctrl-C.",
       {id, {"text", "string", "What to type.", true}},
       {{"written", "integer", "Bytes.", true}},
       pty_write},
      {"pty_read",
       "Read a terminal",
       "Gives the output since the last read, once it has settled or the time is up.",
       {id,
        {"timeout_ms", "number", "The longest wait. Default: 5000."},
        {"settle_ms", "number", "The silence that ends the wait. Default: 200."}},
       state_fields({{"output", "string", "At most 64 KiB.", true},
                     {"dropped_bytes", "integer", "Left out beyond that.", true}}),
       pty_read,
       Tool::Effect::reads},
      {"pty_close", "Close a terminal", "Ends its program and forgets it.", {id}, state_fields(), pty_close},
      {"pty_list",
       "List terminals",
       "Lists your terminals.",
       {},
       {{"terminals", "array", "Each has an id, command, outcome and exit_code.", true}},
       pty_list,
       Tool::Effect::reads}};
}

}  // namespace sbx::mcp
