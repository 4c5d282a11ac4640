#pragma once

#include "core/model/planner.hpp"

namespace sbx {

const SessionPlanner& session_planner();

}  // namespace sbx
