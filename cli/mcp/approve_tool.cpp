#include "cli/mcp/tool.hpp"
#include "core/approval/grants.hpp"
#include "core/audit/other_events.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/digest.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/run/admission.hpp"
#include "core/sys/resolve.hpp"
#include "policy/permission.hpp"

namespace sbx::mcp {
namespace {

// Nothing for a yes, else what to tell the agent.
std::optional<std::string> ask_person(const ServerContext& context, const ToolCall& call,
                                      const Permission& permission, RunDriver& driver) {
  const Policy policy = context.policy();
  const std::string tool = call.text("tool_name"), input = to_json_line(call.arguments["input"]);
  const Strings shown{printable(tool), printable(context.redacted(input))};
  const Approvals approvals(context.caller().state_dir);
  const Ask ask{new_run_id(), sha256_hex(cat(context.place().directory, '\0', tool, '\0', input)), shown,
                context.place().directory,
                cat("sbx: an agent's tool needs approval\n  tool      ", shown[0], "\n  input     ", shown[1],
                    "\n  because   ", printable(context.redacted(permission.reason)), '\n')};
  const Approval approval = seek_approval(approvals, policy.approval, ask, ask.question, &driver);
  if (!approval.fault.empty()) throw Error(approval.fault);
  if (approval.answer == Approvals::Answer::none)
    return cat(permission.reason, "; it needs the user's approval: ", grant_command(ask),
               ", and then try again");
  if (approval.answer != Approvals::Answer::granted) return "the user did not approve it";
  // The wrapped command would ask once more.
  if (!permission.script.empty())
    approvals.grant_directly({new_run_id(), approval_key(context.request_for_script(permission.script),
                                                         context.place(), policy.sha256)});
  return std::nullopt;
}

// They judge each call themselves. Only the server's usual name tells them from another's.
bool is_own_tool(const std::string& name, const ServerContext& context) {
  return std::ranges::any_of(served_tools(context),
                             [&name](const Tool& tool) { return name == cat("mcp__sbx__", tool.name); });
}

Pending approve(ToolCall& call) {
  if (is_own_tool(call.text("tool_name"), call.context))
    return at_once({{"behavior", "allow"}, {"updatedInput", call.arguments["input"]}});
  RunRequest wrapped;
  call.session.share(wrapped, call.context);
  call.process = std::make_shared<Process>(RunStreams::pipes({}, false), 0, [&](RunDriver& driver) {
    const ServerContext& context = call.context;
    Json input = call.arguments["input"];
    const Permission permission =
        judge_tool_use(call.text("tool_name"), input, plan_request_from(context.options(), {"true"}),
                       context.caller(), !context.box().empty());
    const std::optional<std::string> objection =
        permission.decision == Decision::ask    ? ask_person(context, call, permission, driver)
        : permission.decision == Decision::deny ? std::optional(permission.reason)
                                                : std::nullopt;
    const std::string subject = subject_of_tool_use(input);
    wrapped.argv = {permission.script};
    if (!permission.script.empty()) input["command"] = context.command_line_for(wrapped);
    log_decision("permission",
                 {objection ? "denied" : "allowed", call.text("tool_name"), context.redacted(subject)},
                 context.policy().audit, context.caller());
    return to_json_line(objection
                            ? Json{{"behavior", "deny"}, {"message", "sbx: " + context.redacted(*objection)}}
                            : Json{{"behavior", "allow"}, {"updatedInput", input}});
  });
  return [&process = *call.process]() -> std::optional<ToolResult> {
    if (!process.has_ended()) return std::nullopt;
    if (process.result.contains("behavior")) return ToolResult{process.result};
    return ToolResult{{{"behavior", "deny"}, {"message", "sbx: " + join(process.messages, "; ")}}};
  };
}

}  // namespace

Tool approve_tool() {
  return {"approve",
          "Answer a permission prompt",
          "For an agent's harness, not for the model: answers a permission prompt from sbx's policy. It "
          "approves nothing by itself.",
          {{"tool_name", "string", "The agent's tool.", true},
           {"input", "object", "Its input.", true},
           {"tool_use_id", "string", "Ignored."}},
          {{"behavior", "string", "allow or deny.", true},
           {"updatedInput", "object", "What to run instead, if allowed."},
           {"message", "string", "Why not, if denied."}},
          approve,
          Tool::Effect::reads};
}

}  // namespace sbx::mcp
