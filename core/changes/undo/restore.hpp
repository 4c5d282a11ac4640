#pragma once

#include <functional>

#include "core/changes/undo/plan.hpp"

namespace sbx::undo {

// Carries PLAN out, and moves the steps that fail to its refusals. OBSERVER is as a Tree's. Wherever this is
// killed, each path is as the run left it, as it was before, or as OBSERVER was told, so a new plan finishes
// the job.
void restore(UndoPlan& plan, const Store& store, const std::string& run,
             const std::function<void(const FileWrite&)>& observer);

}  // namespace sbx::undo
