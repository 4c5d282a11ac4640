#pragma once

#include <string>

#include "core/run/pipeline.hpp"

// What --dry-run prints. Variables appear by name only.
namespace sbx {

std::string plan_as_text(const Rehearsal& plan, const Environment& callers);
std::string plan_as_json(const Rehearsal& plan, const Environment& callers);

}  // namespace sbx
