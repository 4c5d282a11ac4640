#include "core/supervisor/launcher.hpp"

#include <sys/prctl.h>

#include "core/sys/process_traits.hpp"
#include "core/sys/process_tree.hpp"
#include "core/sys/streams.hpp"

namespace sbx {

pid_t Launcher::start_child(SpawnOptions options, const Inherited& inherited) try {
  std::ranges::copy(descriptors(), std::back_inserter(options.kept));
  return spawn(options, [&] { run_keeper(options.kept, inherited); });
} catch (const Error&) {
  clean_up();
  throw;
}

void Launcher::run_keeper(const std::vector<int>& kept, const Inherited& inherited) noexcept try {
  set_process_title("sandbox-keeper");
  ::prctl(PR_SET_DUMPABLE, 0);
  if (owns_descendants()) become_subreaper();
  const pid_t child = spawn({.kept = kept}, [&] {
    try {
      become_init(inherited);
    } catch (const std::exception& failure) {
      fail_set_up(inherited.supervisor, failure);
    }
  });
  ::setsid();
  close_standard_streams();
  // The supervisor heeds the explanation only while it waits for the sandbox to be ready.
  if (const int status = await_init(child); status != 0) explain_failure(status);
  clean_up();
  ::_exit(0);
} catch (const std::exception& failure) {
  clean_up();
  fail_set_up(inherited.supervisor, failure);
}

void Launcher::become_init(const Inherited& inherited) {
  Init(inherited.signals, inherited.supervisor, inherited.terminal).run([this](Init& init) {
    init.await_supervisor();
    set_up();
    from_init::Finished finished = init.run_command(launch);
    amend(finished);
    return finished;
  });
}

int Launcher::await_init(pid_t child) {
  const int status = await_child(child);
  if (owns_descendants()) ProcessTree(false).kill_and_reap();
  return status;
}

}  // namespace sbx
