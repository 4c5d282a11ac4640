#pragma once

#include "core/model/verdict.hpp"
#include "policy/sandbox/extras.hpp"

namespace sbx {

// The sockets and devices of the host that a run was granted.
struct SpecialFiles {
  Strings sockets, devices;

  // Those that no rule has hidden.
  void add_to(FileView& files) const;
};

// Throws for a grant that cannot be meant.
SpecialFiles grant_special_files(const Extras& extras, SandboxSpec& spec, const Policy& policy);

// One that is as good as leaving the sandbox makes the run high risk.
void judge_special_files(Verdict& verdict, const Policy& policy, const Caller& caller);

}  // namespace sbx
