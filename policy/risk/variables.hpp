#pragma once

#include "core/model/policy.hpp"
#include "core/sys/caller.hpp"
#include "policy/risk/simple_command.hpp"

namespace sbx::judging {

enum class VariableEffect {
  none,
  hijacks,      // it changes which code a program's name stands for: PATH, LD_PRELOAD
  runs_script,  // it does so, and its value is shell text: PAGER, GIT_SSH_COMMAND
};

VariableEffect effect_of(const Assignment& assignment);
// The shell text that is run, where that is the effect.
Word script_in(const Assignment& assignment);

// What a script finds in NAME because the policy sets it; null if nothing, or if bash keeps its own value.
const std::string* given_value(const EnvPolicy& env, std::string_view name);

// The variables with an effect that flags give the run. Those of a file are its author's own choice.
std::vector<Assignment> steering_by_flag(const EnvPolicy& env, const Caller& caller);

// Whether shell text given as a pager or an editor is one of the usual ways to ask for none.
bool is_inert_helper(const Word& text);

}  // namespace sbx::judging
