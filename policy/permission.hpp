#pragma once

#include "core/base/json.hpp"
#include "policy/planner.hpp"
#include "policy/tool_use.hpp"

namespace sbx {

struct Permission {
  Decision decision = Decision::ask;
  std::string reason;
  // Of a shell tool. The permission is for running it under sbx, not as it is.
  std::string script;
};

// What the policy makes of an agent's use of one of its own tools. Paths in INPUT start where REQUEST does.
// IS_BOXED says that the sandbox's changes are held in a box, which those tools do not see.
Permission judge_tool_use(std::string_view tool, const Json& input, const PlanRequest& request,
                          const Caller& caller, bool is_boxed);
// The same for a file tool, against SPEC. It asks where the paths cannot be told. OWN_PATTERNS cover the
// agent's own files, which only a rule of the user's keeps from it.
Permission judge_file_use(const ToolUse& use, const SandboxSpec& spec, const Caller& caller, bool is_boxed,
                          const Strings& own_patterns = {});

// Whether the command calls sbx to get more than the policy gives, or to approve something.
bool loosens_sbx(const Verdict& verdict);

// The command or the paths that INPUT names.
std::string subject_of_tool_use(const Json& input);

// As an agent means PATH. Absolute, but not normal: a link decides where ".." leads.
std::string path_named_by_agent(const std::string& path, const Caller& caller, const Place& place);

}  // namespace sbx
