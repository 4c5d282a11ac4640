#include "cli/mcp/tool.hpp"
#include "core/approval/grants.hpp"
#include "core/audit/other_events.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/digest.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/run/admission.hpp"
#include "core/sys/resolve.hpp"

namespace sbx::mcp {
namespace {

constexpr std::string_view shell_tools[] = {"bash", "shell", "run_shell_command", "execute_command",
                                            "run_terminal_cmd"};
constexpr std::string_view reading_tools[] = {"read",           "read_file", "notebookread", "ls",
                                              "list_directory", "glob",      "grep"};
constexpr std::string_view writing_tools[] = {"write",     "write_file",   "edit",
                                              "multiedit", "notebookedit", "replace"};
constexpr const char* path_fields[] = {"file_path", "notebook_path", "absolute_path", "path"};

// What the policy makes of an agent's use of one of its own tools.
struct Permission {
  Decision decision = Decision::ask;
  std::string reason;
  Json input;
  std::string run_key;  // of the wrapped command, which would ask once more
};

Permission judge_shell(const Workplace& workplace, Json input) {
  const std::string script = text_field(input, "command");
  const RunRequest request = workplace.request_for_script(script);
  const Policy policy = workplace.policy();
  const Verdict verdict = workplace.planner_for(request).judge(policy, workplace.place());
  input["command"] = workplace.command_line_for(script);
  return {verdict.decision,
          cat(name_of(verdict.risk), " risk (", verdict.ruling.rule, "): ", verdict.ruling.reason),
          std::move(input), approval_key(request, workplace.place(), policy.sha256)};
}

Permission judge_path(const Workplace& workplace, const FileView& files, const std::string& named,
                      const std::string& tool) {
  const std::string path = workplace.path_named(named);
  const ResolvedPath target = resolve(path);
  const PathRule* rule = files.rule_for(target.path);
  const auto is_hidden_below = [&target](const PathRule& other) {
    return (other.access == Access::deny || other.access == Access::scratch) &&
           is_below(other.path, target.path);
  };
  const bool is_cleaned =
      std::ranges::find(files.stand_ins, target.path, &StandInFile::path) != files.stand_ins.end();
  // Beyond a directory that is missing, nothing tells where ".." leads.
  if (!files.shows(target.path) || is_cleaned || target.state == ResolvedPath::State::blocked ||
      (!target.found() && mentions(path + '/', "/../")))
    return {Decision::deny, cat(shell_quote(target.path), " is hidden by the sandbox's policy")};
  if (tool == "grep" && std::ranges::any_of(files.rules, is_hidden_below))
    return {Decision::deny,
            cat(shell_quote(target.path),
                " holds files that the policy hides; search a narrower path, or with a shell command")};
  if (!workplace.box().empty() &&
      (contains(writing_tools, tool) || is_within(target.path, workplace.place().workspace)))
    return {Decision::deny, "the workspace is in a box; use sbx's read_file, write_file or exec"};
  if (!contains(writing_tools, tool)) return {Decision::allow};
  if (rule->access != Access::write || is_within_any(target.path, files.absent_protected))
    return {Decision::deny, cat(shell_quote(target.path), " may not be changed under the sandbox's policy")};
  return {Decision::allow};
}

Permission judge_use(const Workplace& workplace, const std::string& tool, const Json& input) {
  if (contains(shell_tools, tool) && !text_field(input, "command").empty())
    return judge_shell(workplace, input);
  const std::string pattern = tool == "glob" ? text_field(input, "pattern") : "";
  const bool may_lead_anywhere = pattern.find_first_of("/~{") == 0 || mentions(pattern, "..");
  Strings paths;
  for (const char* field : path_fields) {
    if (input.contains(field)) paths.push_back(text_field(input, field));
  }
  if (paths.empty() && (tool == "glob" || tool == "grep")) paths.emplace_back(".");
  if (paths.empty() || may_lead_anywhere ||
      (!contains(reading_tools, tool) && !contains(writing_tools, tool)))
    return {Decision::ask, "no sandbox confines that tool", input};
  const FileView files = workplace.files();
  for (const std::string& path : paths) {
    if (Permission permission = judge_path(workplace, files, path, tool);
        permission.decision != Decision::allow)
      return permission;
  }
  return {Decision::allow, "", input};
}

// Nothing for a yes, else what to tell the agent.
std::optional<std::string> ask_person(const Workplace& workplace, const ToolCall& call,
                                      const Permission& permission, RunDriver& driver) {
  const ApprovalPolicy policy = workplace.policy().approval;
  const std::string tool = call.text("tool_name"), input = to_json_line(call.arguments["input"]);
  const Strings shown{printable(tool), printable(workplace.redacted(input))};
  const Approvals approvals(workplace.caller().state_dir);
  const Ask ask{new_run_id(), sha256_hex(cat(workplace.place().directory, '\0', tool, '\0', input)), shown,
                workplace.place().directory,
                cat("sbx: an agent's tool needs approval\n  tool      ", shown[0], "\n  input     ", shown[1],
                    "\n  because   ", printable(workplace.redacted(permission.reason)), '\n')};
  std::optional<bool> answer = approvals.claim(ask.key) ? std::optional(true)
                               : policy.prompt.value    ? driver.ask(ask.question)
                                                        : std::nullopt;
  if (!answer) {
    const Fd waiting = approvals.store(ask);
    const Approvals::Answer given = approvals.await(ask, policy.wait.value, &driver);
    if (given == Approvals::Answer::none)
      return cat(permission.reason, "; it needs the user's approval: `sbx approvals grant ",
                 ask.id.substr(0, 8), "`, and then try again");
    answer = given == Approvals::Answer::granted;
  }
  if (!*answer) return "the user did not approve it";
  if (!permission.run_key.empty()) approvals.grant_directly({new_run_id(), permission.run_key});
  return std::nullopt;
}

Pending approve(ToolCall& call) {
  call.process = std::make_shared<Process>(RunStreams::pipes({}, false), 0, [&call](RunDriver& driver) {
    const Workplace& workplace = call.workplace;
    const Permission permission =
        judge_use(workplace, to_lower(call.text("tool_name")), call.arguments["input"]);
    const std::optional<std::string> objection =
        permission.decision == Decision::ask    ? ask_person(workplace, call, permission, driver)
        : permission.decision == Decision::deny ? std::optional(permission.reason)
                                                : std::nullopt;
    std::string subject = text_field(call.arguments["input"], "command");
    for (const char* field : path_fields) subject += text_field(call.arguments["input"], field);
    log_decision("permission",
                 {objection ? "denied" : "allowed", call.text("tool_name"), workplace.redacted(subject)},
                 workplace.policy().audit, workplace.caller());
    return to_json_line(
        objection ? Json{{"behavior", "deny"}, {"message", "sbx: " + workplace.redacted(*objection)}}
                  : Json{{"behavior", "allow"}, {"updatedInput", permission.input}});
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
