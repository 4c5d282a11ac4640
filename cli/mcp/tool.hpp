#pragma once

#include <list>

#include "cli/mcp/client_session.hpp"
#include "cli/mcp/process.hpp"
#include "cli/mcp/server_context.hpp"

namespace sbx::mcp {

struct ToolResult {
  Json structured = Json::value_t::null;
  bool is_error = false;
  std::string text;  // where there is no structure
};

// Asked again whenever something has happened, until it has the result.
using Pending = std::function<std::optional<ToolResult>()>;
Pending at_once(Json structured);

using Processes = std::list<std::shared_ptr<Process>>;

// One use of a tool. Its arguments have been checked against the tool's parameters.
struct ToolCall {
  const ServerContext& context;
  ClientSession& session;
  Processes& clients_own;  // those that outlast a call
  Json arguments;
  // The one whose questions go to this call's client, and that ends if the call is cancelled.
  std::shared_ptr<Process> process;

  std::string text(const char* name) const { return arguments.value(name, ""); }
  std::optional<Duration> time(const char* name, Duration unit) const;
  // Throws if the client has none of that id.
  std::shared_ptr<Process> own_process(bool is_terminal) const;
  // One that it had before must have ended.
  Process& start(RunRequest request, RunStreams streams, std::size_t kept = most_output);
};

struct Field {
  std::string_view name;
  std::string_view type;  // as JSON Schema names it; several are apart by "|"
  std::string_view description;
  bool is_required = false;
};

struct Tool {
  enum class Effect { reads, changes, reaches_out };
  enum class Needs { nothing, box, host_commands };
  // Which calls it waits for: those at work in the box, and also those that change files.
  enum class Turn { none, in_box, among_writers };

  std::string_view name, title, description;
  std::vector<Field> parameters, results;
  // An Error from it, or from what it gives, is the tool's result.
  Pending (*call)(ToolCall&);
  Effect effect = Effect::changes;
  Needs needs = Needs::nothing;
  Turn turn = Turn::none;

  // Claude Code takes the answer to a permission prompt only as one block of text.
  bool gives_structure_to(const ClientSession& session) const {
    return name != "approve" || session.client_name() != "claude-code";
  }
  Json definition(const ClientSession& session) const;
  void check(const Json& arguments) const;
};

std::vector<Tool> command_tools();
std::vector<Tool> terminal_tools();
std::vector<Tool> file_tools();
std::vector<Tool> search_tools();
Tool approve_tool();
// Those that the options and the policy allow.
std::vector<Tool> served_tools(const ServerContext& context);

}  // namespace sbx::mcp
