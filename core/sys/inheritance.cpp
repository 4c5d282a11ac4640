#include "core/sys/inheritance.hpp"

#include <algorithm>

namespace sbx {

Inheritance Inheritance::of_this_process() {
  Inheritance own;
  ::umask(own.umask_ = ::umask(0));
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action {};
    own.ignored_[signal] = ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
  }
  for (int kind = 0; kind < RLIMIT_NLIMITS; ++kind) ::getrlimit(kind, &own.limits_[kind]);
  return own;
}

void Inheritance::assume() const {
  ::umask(umask_);
  for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, ignored_[signal] ? SIG_IGN : SIG_DFL);
  for (int kind = 0; kind < RLIMIT_NLIMITS; ++kind) {
    rlimit limit{};
    ::getrlimit(kind, &limit);
    limit = {std::min(limits_[kind].rlim_cur, limit.rlim_max),
             std::min(limits_[kind].rlim_max, limit.rlim_max)};
    ::setrlimit(kind, &limit);
  }
}

}  // namespace sbx
