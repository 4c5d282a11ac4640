#pragma once

#include <sched.h>
#include <sys/types.h>

namespace sbx {

// A scheduler that packs work onto few CPUs would run a new child only once its parent blocks. This moves
// the child to another CPU, so that both work at once, and leaves its affinity as it was. The child must not
// start the command meanwhile, which would inherit the narrower one.
inline void run_beside_this_process(pid_t child) {
  cpu_set_t allowed;
  const int here = ::sched_getcpu();
  if (here < 0 || ::sched_getaffinity(child, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < 2)
    return;
  cpu_set_t others = allowed;
  CPU_CLR(here, &others);
  if (::sched_setaffinity(child, sizeof others, &others) == 0)
    ::sched_setaffinity(child, sizeof allowed, &allowed);
}

}  // namespace sbx
