#pragma once

#include "core/audit/event.hpp"
#include "core/model/denial.hpp"

namespace sbx {

Event denial_event(const std::string& run, const Denial& denial, const Redactor& redactor);
// Of any "denial" event.
Denial denial_in(const Json& event);

}  // namespace sbx
