#include "core/broker/run_state.hpp"

#include "core/sys/procfs.hpp"

namespace sbx::broker {

bool RunState::includes(pid_t pid) const {
  constexpr int deepest = 256;
  for (int depth = 0; depth < deepest && pid > 1; ++depth) {
    pid = process_status(pid).value_or(ProcessStatus{}).parent;
    if (pid == init) return pid != 0;
  }
  return false;
}

void RunState::add(Notices& list, const Notice& notice) {
  constexpr std::size_t most = 5;
  if (list.size() < most && std::ranges::count(list, notice.text, &Notice::text) == 0) list.push_back(notice);
}

void RunState::refuse_unreadable(Notification& call) {
  say({"backend-gap",
       cat("sbx may not read the memory of ", program_of(call.pid()),
           ", so without namespaces it cannot open files or sockets for it; use the native backend")});
  call.fail(EACCES);
}

}  // namespace sbx::broker
