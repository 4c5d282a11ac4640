#pragma once

#include "core/model/backend.hpp"
#include "core/observe/trail.hpp"

namespace sbx {

// Lines that say where the sandbox was in the way, from what is known without tracing files.

struct Hindsight {
  const Completion& completion;
  const Trail& trail;
  bool has_failed = false;
  bool keeps_git_changes = false;  // to its config
  bool sees_lookups = false;
};

Notices notices_of_leftovers(const SandboxSpec& spec, const Completion& completion);
// Whatever the status, since another program of that name may have run instead.
std::optional<Notice> hint_for_missed_program(const SandboxSpec& spec, const Trail& trail);
// For a path that the command or its programs name.
std::optional<Notice> hint_after(const SandboxSpec& spec, const Hindsight& run);
// For where nothing else explains it.
std::optional<Notice> guess_after_failure(const SandboxSpec& spec, const Hindsight& run);

}  // namespace sbx
