#pragma once

#include <string>

#include "core/run/plan.hpp"

// What --dry-run prints. Variables appear by name only.
namespace sbx {

std::string plan_as_text(const DryRun& plan, const Strings& argv);
std::string plan_as_json(const DryRun& plan, const Strings& argv);

}  // namespace sbx
