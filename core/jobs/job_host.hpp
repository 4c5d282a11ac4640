#pragma once

#include "core/jobs/driven_run.hpp"
#include "core/redact/redactor.hpp"

namespace sbx {

struct Detachment {
  std::string state_dir;
  bool has_terminal = false;
  const Redactor& redactor;
};

struct Detached {
  std::string id;  // empty if it was refused or could not start
  int exit_code = 0;
};

// Starts a process that outlives this one and its terminal, and is all the daemon that the run needs: it
// keeps the output, and serves kill, send and attach. Returns once the run is in the log. RUN gives the exit
// code.
Detached detach(const Detachment& how, const std::function<int(RunDriver&)>& run);

}  // namespace sbx
