#pragma once

#include <memory>

#include "cli/options.hpp"
#include "core/model/run_request.hpp"
#include "core/redact/redactor.hpp"
#include "core/run/box_session.hpp"

namespace sbx {

// With all that this program has for running a command.
RunContext context_for(const Caller& caller, const Planner& planner);

// One that also knows the policy's secrets.
std::unique_ptr<Redactor> redactor_for(const Policy& policy, const Caller& caller);

// OPTIONS are those that chose the policy, if any did.
BoxSession open_box(const std::string& name, const Arguments& options = {});

}  // namespace sbx
