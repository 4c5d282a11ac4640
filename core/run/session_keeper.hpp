#pragma once

#include "core/run/attempt.hpp"
#include "core/session/sessions.hpp"

namespace sbx {

// Starts the process that keeps FIRST's session, with a sandbox as that has asked for. Returns once it
// listens in DIRECTORY. Throws Unavailable if the backend that would serve can host no session.
// LOCK is the directory's, and lasts until the keeper listens even if this process is killed.
void start_keeper(const Attempt& first, const session::Directory& directory, const Fd& lock);

}  // namespace sbx
