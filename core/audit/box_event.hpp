#pragma once

#include "core/audit/event.hpp"
#include "core/model/box_change.hpp"

namespace sbx {

// RUN is empty for what a `sbx box` command did.
Event box_event(const std::string& run, const BoxChange& change, const std::string& user,
                const Redactor& redactor);

}  // namespace sbx
