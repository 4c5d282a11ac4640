#pragma once

#include "policy/risk/simple_command.hpp"

namespace sbx::judging {

enum class VariableEffect {
  none,
  hijacks,      // it changes which code a program's name stands for: PATH, LD_PRELOAD
  runs_script,  // it does so, and its value is shell text: PAGER, GIT_SSH_COMMAND
};

VariableEffect effect_of(const Assignment& assignment);

// Whether shell text given as a pager or an editor is one of the usual ways to ask for none.
bool is_inert_helper(const Word& text);

}  // namespace sbx::judging
