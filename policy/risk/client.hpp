#pragma once

#include "policy/risk/call.hpp"

namespace sbx::judging {

// Whether CALL's program is a script or a product of the project, and no tool that was installed.
bool is_projects_own(const Call& call);

// What the subcommands of a service's client say that it does, as in `fastly service delete`. Null if it is
// nothing grave.
const Hazard* hazard_of_subcommands(const Call& call);

}  // namespace sbx::judging
