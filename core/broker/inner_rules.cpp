#include "core/broker/inner_rules.hpp"

#include "core/sys/procfs.hpp"

namespace sbx::broker {

void InnerRules::handle(Notification& call) {
  // No open goes on to the kernel there, so its rules would do nothing.
  bool can_keep = !run_.plan.guards_files;
  if (can_keep && call.call().number == __NR_landlock_restrict_self) {
    rlimit own{};
    ::getrlimit(RLIMIT_LOCKS, &own);
    mark_ = own.rlim_max - 1;
    const rlimit marked{*mark_, *mark_};
    can_keep =
        bind(call.pid()) || (call.is_waiting() && ::prlimit(call.pid(), RLIMIT_LOCKS, &marked, nullptr) == 0);
  }
  if (can_keep) return call.proceed();
  run_.say_after_failure(
      {"backend-gap", cat(program_of(call.pid()),
                          " was told that there is no Landlock, since without namespaces sbx would "
                          "override its rules here; use the native backend")});
  call.fail(EOPNOTSUPP);
}

bool InnerRules::bind(pid_t thread) const {
  rlimit theirs{};
  return mark_ && ::prlimit(thread, RLIMIT_LOCKS, nullptr, &theirs) == 0 && theirs.rlim_max <= *mark_;
}

}  // namespace sbx::broker
