#include "policy/permission.hpp"

#include <nlohmann/json.hpp>

#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "policy/risk/judge.hpp"

namespace sbx {
namespace {

constexpr std::string_view shell_tools[] = {"bash", "shell", "run_shell_command", "execute_command",
                                            "run_terminal_cmd"};
constexpr std::string_view reading_tools[] = {"read",           "read_file", "notebookread", "ls",
                                              "list_directory", "glob",      "grep"};
constexpr std::string_view writing_tools[] = {"write",     "write_file",   "edit",
                                              "multiedit", "notebookedit", "replace"};
constexpr const char* path_fields[] = {"file_path", "notebook_path", "absolute_path", "path"};

Permission judge_path(const std::string& path, const std::string& tool, const SandboxSpec& spec,
                      bool is_boxed) {
  const FileView& files = spec.files;
  const ResolvedPath target = resolve(path);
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
  if (is_boxed && (contains(writing_tools, tool) || is_within(target.path, spec.place.workspace)))
    return {Decision::deny, "the workspace is in a box; use sbx's read_file, write_file or exec"};
  if (!contains(writing_tools, tool)) return {Decision::allow};
  if (!files.may_change(target.path))
    return {Decision::deny, cat(shell_quote(target.path), " may not be changed under the sandbox's policy")};
  return {Decision::allow};
}

}  // namespace

Permission judge_tool_use(std::string_view tool_name, const Json& input, const PlanRequest& request,
                          const Caller& caller, bool is_boxed) {
  const std::string tool = to_lower(tool_name);
  const PolicyPlanner planner(caller, request);
  const Place place = planner.find_place();
  const Policy policy = planner.load_policy(place);
  if (const std::string script = text_field(input, "command");
      contains(shell_tools, tool) && !script.empty()) {
    const Verdict verdict = judge_script(script, policy, caller, place);
    return {verdict.decision,
            cat(name_of(verdict.risk), " risk (", verdict.ruling.rule, "): ", verdict.ruling.reason), script};
  }

  const std::string pattern = tool == "glob" ? text_field(input, "pattern") : "";
  const bool may_lead_anywhere = pattern.find_first_of("/~{") == 0 || mentions(pattern, "..");
  Strings paths;
  for (const char* field : path_fields) {
    if (input.contains(field)) paths.push_back(text_field(input, field));
  }
  if (paths.empty() && (tool == "glob" || tool == "grep")) paths.emplace_back(".");
  if (paths.empty() || may_lead_anywhere ||
      (!contains(reading_tools, tool) && !contains(writing_tools, tool)))
    return {Decision::ask, "no sandbox confines that tool"};
  const SandboxSpec spec = planner.describe_sandbox(policy, place, false);
  for (const std::string& path : paths) {
    Permission permission = judge_path(path_named_by_agent(path, caller, place), tool, spec, is_boxed);
    if (permission.decision != Decision::allow) return permission;
  }
  return {Decision::allow};
}

std::string subject_of_tool_use(const Json& input) {
  std::string subject = text_field(input, "command");
  for (const char* field : path_fields) subject += text_field(input, field);
  return subject;
}

std::string path_named_by_agent(const std::string& path, const Caller& caller, const Place& place) {
  if (is_within(path, "~")) return join_path(caller.home, relative_to(path, "~"));
  return path.starts_with('/') ? path : join_path(place.directory, path);
}

}  // namespace sbx
