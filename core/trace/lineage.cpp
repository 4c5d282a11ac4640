#include "core/trace/lineage.hpp"

#include <unistd.h>

#include "core/sys/process_status.hpp"

namespace sbx {

Lineage::Descent Lineage::trace(pid_t pid) const {
  constexpr int deepest = 256;
  const pid_t supervisor = ::getpid();
  Descent descent;
  for (int depth = 0; depth < deepest && pid > 1 && pid != supervisor; ++depth) {
    const auto known = known_.find(pid);
    // The command outlives all others, so its id is never reused.
    if (depth > 0 && known != known_.end() && known->second.exec == 1) return {1, descent.born};
    const std::optional<ProcessStatus> status = process_status(pid);
    if (!status) break;
    if (depth == 0) descent.born = status->born;
    if (known != known_.end() && known->second.born == status->born)
      return {known->second.exec, descent.born};
    pid = status->parent;
  }
  return descent;
}

}  // namespace sbx
