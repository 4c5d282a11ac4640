#include <sys/prctl.h>
#include <unistd.h>

#include <array>

#include "cli/commands.hpp"
#include "cli/commands/hook/command_line.hpp"
#include "cli/commands/hook/hook_context.hpp"
#include "cli/commands/hook/payload.hpp"
#include "cli/commands/hook/tool_record.hpp"
#include "cli/context.hpp"
#include "cli/output/print.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "policy/permission.hpp"
#include "policy/risk/judge.hpp"

namespace sbx {
namespace {

// The agents that have no other way to hear of a fault after a call show stderr for this status.
constexpr int hook_fault_status = 2;

// Answers for one call of a tool that sbx knows.
class HookAnswer {
 public:
  HookAnswer(const AgentHook& agent, const HookCall& call, const ToolUse& use, const HookContext& context)
      : agent_(agent), call_(call), use_(use), context_(context), record_(context, call, use) {}

  // Empty where the call may go on as it is.
  std::string text() const {
    if (call_.is_over) {
      record_.end_write();
      return {};
    }
    if (use_.kind == ToolUse::Kind::unconfinable)
      return refusal("hook.tool",
                     cat(call_.tool, " cannot be put into the sandbox; run a shell command instead"));
    return use_.kind == ToolUse::Kind::shell ? for_shell() : for_files();
  }

 private:
  std::string refusal(const std::string& rule, const std::string& reason) const {
    const std::string message = cat("refused (", rule, "): ", reason);
    record_.refuse(rule, message);
    return denial_for(agent_, redactor_for(context_.policy, context_.caller)->text(message).bytes());
  }

  bool can_cd_last() const {
    // These hand the command only its standard streams.
    const SandboxPolicy& sandbox = context_.policy.sandbox;
    return agent_.expects_cd_to_last && sandbox.image.value.empty() && sandbox.backend.value != "firejail";
  }

  std::string for_shell() const {
    if (use_.script.empty() || contains(use_.script, '\0'))
      return refusal("hook.input",
                     cat("the call of ", call_.tool, " has no command that a shell could take"));
    const ScriptWrapper wrapper{agent_, context_.options, call_.session,
                                can_cd_last() ? join_path(context_.caller.state_dir, "hook-cd") : ""};
    std::string script;
    try {
      script = wrapper.unwrap(use_.script);
    } catch (const Error& objection) {
      return refusal("sbx.widen", objection.message());
    }
    // All else is for `sbx run` to judge, and to record.
    if (loosens_sbx(judge_script(script, context_.policy, context_.caller, context_.place)))
      return refusal(
          "sbx.loosen",
          "an agent may not approve a command or loosen sbx's policy; ask the user to do that in a "
          "terminal of their own");
    Json input = call_.input;
    input["command"] = wrapper.wrap(script);
    const AgentHook::Allows allows = agent_.answer.allows;
    return rewrite_for(agent_, input,
                       allows == AgentHook::Allows::always ||
                           (allows == AgentHook::Allows::by_default &&
                            !context_.options.has("keep-prompts") && call_.mode != "plan"));
  }

  Strings own_patterns() const {
    Strings patterns = agent_.paths(agent_.own_to_write, context_.caller);
    if (use_.kind != ToolUse::Kind::write)
      std::ranges::move(agent_.paths(agent_.own_to_read, context_.caller), std::back_inserter(patterns));
    return patterns;
  }

  std::string for_files() const {
    SandboxSpec spec = context_.describe_sandbox();
    spec.place.directory = call_.directory;
    const Permission permission = judge_file_use(use_, spec, context_.caller, false, own_patterns());
    if (permission.decision == Decision::ask)
      return refusal("hook.input", cat("there is no telling which files this call of ", call_.tool,
                                       " means; name them plainly, or use a shell command"));
    if (permission.decision == Decision::deny)
      return refusal("filesystem",
                     permission.reason + "; if that is needed, ask the user to change sbx's policy");
    use_.kind == ToolUse::Kind::write ? record_.begin_write() : record_.read();
    return {};
  }

  const AgentHook& agent_;
  const HookCall& call_;
  const ToolUse& use_;
  const HookContext& context_;
  ToolRecord record_;
};

// The variable alone could have come from a project's .env, which some agents load.
bool is_inside_sbx(const Caller& caller) {
  return !caller.variable("SBX_RUN_ID").empty() && ::prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 &&
         ::prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0;
}

std::string answer_to(const AgentHook& agent, const HookCall& call, const Arguments& arguments) {
  const ToolUse use = read_tool_use(call.tool, call.input);
  if (use.kind == ToolUse::Kind::other || (call.is_over && use.kind != ToolUse::Kind::write)) return {};
  Caller caller = current_caller();
  if (is_inside_sbx(caller)) return {};
  const std::string named = caller.variable(agent.payload.project_variable);
  const std::string project = named.starts_with('/') ? named : call.directory;
  const HookContext context(agent, std::move(caller), arguments, project);
  if (context.place.workspace.empty())
    throw Error(cat(shell_quote(project), " is not a project directory"),
                cat("the user can start ", agent.name, " in one, or run `sbx hook install ", agent.name,
                    " --workspace DIR`"));
  return HookAnswer(agent, call, use, context).text();
}

int deny_for_fault(const AgentHook& agent, bool is_over, const std::string& message) {
  if (is_over) {
    warn("this call was not recorded, and cannot be undone: " + message);
    return hook_fault_status;
  }
  if (write_all(STDOUT_FILENO, denial_for(agent, "the call is blocked: " + message))) return exit_code::yes;
  warn(message);
  return hook_fault_status;
}

int act_as_hook(const AgentHook& agent, const Arguments& arguments) {
  bool is_over = arguments.has("after");
  try {
    const std::optional<std::string> payload = read_all(STDIN_FILENO, 256 << 20);
    if (!payload) throw system_error("read the hook's input", errno);
    HookCall call = read_hook_call(agent, *payload);
    call.is_over = is_over = is_over || call.is_over;
    print(answer_to(agent, call, arguments));
    return exit_code::yes;
  } catch (const std::exception& failure) {
    return deny_for_fault(agent, is_over, message_of(failure));
  }
}

std::vector<Option> options_of_hook() {
  std::vector<Option> options = hook_policy_options();
  options.push_back({"after", "", "the call is over: record what it has changed"});
  return options;
}

Command::Work prepare_hook(const Arguments& arguments) {
  const AgentHook& agent = agent_hook_named(arguments.operands[0]);
  if (::isatty(STDIN_FILENO) != 0)
    throw Error("this is for the agent to call", cat("run `sbx hook install ", agent.name, '`'));
  return [&agent, arguments] { return act_as_hook(agent, arguments); };
}

int reject_hook(const Strings& words, const std::string& message) {
  for (const AgentHook& agent : all_agent_hooks()) {
    if (!words.empty() && words[0] == agent.name && ::isatty(STDIN_FILENO) == 0)
      return deny_for_fault(agent, contains(words, "--after"), message);
  }
  warn(message);
  return exit_code::usage;
}

}  // namespace

const Command hook_command{.name = "hook",
                           .summary = "answer a coding agent before it uses a tool",
                           .operands = "claude|codex|gemini|opencode|copilot",
                           .options = options_of_hook,
                           .prepare = prepare_hook,
                           .reject = reject_hook,
                           .is_default_of_group = true};

}  // namespace sbx
