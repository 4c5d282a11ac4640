#pragma once

#include <sys/types.h>

#include <optional>
#include <string_view>
#include <vector>

#include "core/model/policy.hpp"

namespace sbx {

// Limits on the whole tree, kept by looking at it often. Resource limits would not do: they count each
// process alone, those on memory break runtimes that reserve more than they touch, and root is exempt from
// the one on processes.
bool needs_watching(const LimitPolicy& limits);
inline constexpr Duration watch_interval{20};

// The key of a limit that PROCESSES, the caller's live descendants, have gone over. Files on the file systems
// of SCRATCH count as memory.
std::optional<std::string_view> exceeded_limit(const LimitPolicy& limits, const std::vector<pid_t>& processes,
                                               const Strings& scratch);

// In the command's process. Throws if it cannot.
void limit_file_size(Bytes size);

}  // namespace sbx
