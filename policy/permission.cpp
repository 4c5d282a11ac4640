#include "policy/permission.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/sys/resolve.hpp"
#include "policy/risk/judge.hpp"

namespace sbx {
namespace {

// The same goes for a file that is not there yet as for those that the view has found.
const GuardedPaths::Pattern* guard_over(std::string path, const GuardedPaths& guarded) {
  for (; path != "/"; path = std::string(parent_path(path))) {
    if (const GuardedPaths::Pattern* pattern = guarded.pattern_for(path)) return pattern;
  }
  return nullptr;
}

Permission judge_path(const std::string& path, ToolUse::Kind kind, const SandboxSpec& spec, bool is_boxed) {
  const FileView& files = spec.files;
  const ResolvedPath target = resolve(path);
  const auto is_hidden_below = [&target](const PathRule& other) {
    return (other.access == Access::deny || other.access == Access::scratch) &&
           is_below(other.path, target.path);
  };
  const auto is_cleaned_below = [&target](const StandInFile& file) {
    return file.hides_secrets && is_below(file.path, target.path);
  };
  const bool is_cleaned =
      std::ranges::find(files.stand_ins, target.path, &StandInFile::path) != files.stand_ins.end();
  const GuardedPaths::Pattern* guard = target.found() ? nullptr : guard_over(target.path, spec.guarded);
  // Beyond a directory that is missing, nothing tells where ".." leads.
  if (!files.shows(target.path) || is_cleaned || target.state == ResolvedPath::State::blocked ||
      (guard != nullptr && guard->denies) || (!target.found() && mentions(path + '/', "/../")))
    return {Decision::deny, cat(shell_quote(target.path), " is hidden by the sandbox's policy")};
  if (kind == ToolUse::Kind::search && (std::ranges::any_of(files.rules, is_hidden_below) ||
                                        std::ranges::any_of(files.stand_ins, is_cleaned_below)))
    return {Decision::deny,
            cat(shell_quote(target.path),
                " holds files that the policy hides; search a narrower path, or with a shell command")};
  const bool writes = kind == ToolUse::Kind::write;
  if (is_boxed && (writes || is_within(target.path, spec.place.workspace)))
    return {Decision::deny, "the workspace is in a box; use sbx's read_file, write_file or exec"};
  // A tool may replace a link rather than write through it.
  const auto is_fixed_link = [&files](const Link& link) {
    return files.is_writable(link.path) && !files.may_change(link.path);
  };
  if (writes && (!files.may_change(target.path) || guard != nullptr ||
                 (!target.links.empty() && base_name(target.links.back().path) == base_name(path) &&
                  is_fixed_link(target.links.back()))))
    return {Decision::deny, cat(shell_quote(target.path), " may not be changed under the sandbox's policy")};
  return {Decision::allow};
}

bool is_agents_own(const std::string& path, const Strings& patterns, const FileView& files) {
  const ResolvedPath target = resolve(path);
  const PathRule* rule = files.rule_for(target.path);
  if (rule != nullptr && rule->access >= Access::protect && rule->origin.is_request()) return false;
  return !mentions(path + '/', "/../") &&
         std::ranges::any_of(patterns, [&target](const std::string& pattern) {
           return pattern_covers(pattern, target.path);
         });
}

}  // namespace

Permission judge_file_use(const ToolUse& use, const SandboxSpec& spec, const Caller& caller, bool is_boxed,
                          const Strings& own_patterns) {
  if (use.kind < ToolUse::Kind::read || use.paths.empty() || use.has_unknown_paths)
    return {Decision::ask, "no sandbox confines that tool"};
  for (const std::string& spelled : use.paths) {
    for (const std::string& reading : readings_of_path(spelled)) {
      const std::string named = path_named_by_agent(reading, caller, spec.place);
      // Some agents leave ".." to the kernel, and others work it out as text.
      for (const std::string& path : {named, absolute_path(named, "/")}) {
        Permission permission = judge_path(path, use.kind, spec, is_boxed);
        if (permission.decision != Decision::allow && !is_agents_own(path, own_patterns, spec.files))
          return permission;
      }
    }
  }
  return {Decision::allow};
}

bool loosens_sbx(const Verdict& verdict) {
  return std::ranges::any_of(verdict.findings, [](const Finding& finding) {
    return finding.rule == "sbx.loosen" || finding.rule == "sbx.widen";
  });
}

Permission judge_tool_use(std::string_view tool, const Json& input, const PlanRequest& request,
                          const Caller& caller, bool is_boxed) {
  const PolicyPlanner planner(caller, request);
  const Place place = planner.find_place();
  const Policy policy = planner.load_policy(place);
  const ToolUse use = read_tool_use(tool, input);
  if (use.script.empty())
    return judge_file_use(use, planner.describe_sandbox(policy, place, false), caller, is_boxed);
  const Verdict verdict = judge_script(use.script, policy, caller, place);
  return {verdict.decision,
          cat(name_of(verdict.risk), " risk (", verdict.ruling.rule, "): ", verdict.ruling.reason),
          use.script};
}

std::string subject_of_tool_use(const Json& input) {
  return agents_text(input, "command") + join(read_tool_use("read", input).paths, " ");
}

std::string path_named_by_agent(const std::string& path, const Caller& caller, const Place& place) {
  if (is_within(path, "~")) return join_path(caller.home, relative_to(path, "~"));
  return path.starts_with('/') ? path : join_path(place.directory, path);
}

}  // namespace sbx
