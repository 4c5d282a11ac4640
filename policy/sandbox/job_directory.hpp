#pragma once

#include "core/model/sandbox_spec.hpp"

namespace sbx {

// Makes the directory that the ci profile grants for $RUNNER_TEMP, and points that variable at it.
void make_job_directory(SandboxSpec& spec, const Caller& caller, const Policy& policy);

}  // namespace sbx
