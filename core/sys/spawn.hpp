#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>
#include <functional>
#include <vector>

namespace sbx {

// What a child gets of its parent's.
struct SpawnOptions {
  std::array<int, 3> streams{0, 1, 2};  // -1 for /dev/null
  std::vector<int> kept;                // all other descriptors are closed
  bool starts_session = false;
  int clone_flags = SIGCHLD;
};

// The one way in which sbx forks, but for the vfork of the command. The child runs BODY and ends; it must
// leave its parent's objects alone, since their descriptors are gone. Throws if another thread is running,
// whose locks the child could never take.
pid_t spawn(const SpawnOptions& options, const std::function<void()>& body);
// The same, but gives -1 and errno if the kernel refuses.
pid_t try_spawn(const SpawnOptions& options, const std::function<void()>& body);

// Gives its wait status.
int await_child(pid_t child);

enum class Closing { now, at_exec };
// Every descriptor above the standard ones but those KEPT. Throws if it cannot.
void close_all_but(std::vector<int> kept, Closing when = Closing::now);

}  // namespace sbx
