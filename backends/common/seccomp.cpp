#include "backends/common/seccomp.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <seccomp_programs.hpp>

#include "core/base/error.hpp"

namespace sbx {

void install_filter(const FilterOptions& shut) {
  std::size_t number = 0;
  for (std::size_t bit = 0; bit < std::size(filter_switches); ++bit)
    number |= shut.*filter_switches[bit] ? 1U << bit : 0;
  const unsigned start = seccomp_program_starts[number];
  const sock_fprog program{static_cast<unsigned short>(seccomp_program_starts[number + 1] - start),
                           const_cast<sock_filter*>(seccomp_instructions + start)};
  // Older kernels otherwise turn on a Spectre mitigation that slows all the command's code, and guards only
  // the command against itself.
  if (::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program) != 0) {
    throw system_error("install the seccomp filter", errno, "run `sbx doctor`");
  }
}

}  // namespace sbx
