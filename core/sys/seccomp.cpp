#include "core/sys/seccomp.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <sys/utsname.h>
#include <cstdlib>
#include <span>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/sys/spawn.hpp"
#include "seccomp_programs.hpp"

namespace sbx {
namespace {

// Since Linux 5.19: a signal no longer interrupts a call that the listener has received.
constexpr unsigned long wait_killable = 1U << 5;

using Program = std::span<const sock_filter>;

template <typename Table>
Program program_in(const Table& table, std::size_t number) {
  return {table.instructions + table.starts[number], table.instructions + table.starts[number + 1]};
}

Program program_for(const FilterOptions& options) {
  std::size_t number = 0;
  for (std::size_t bit = 0; bit < std::size(filter_switches); ++bit)
    number |= options.*filter_switches[bit] ? 1U << bit : 0;
  return program_in(command_filters, number);
}

int load_filter(Program program, unsigned long flags) {
  const sock_fprog header{static_cast<unsigned short>(program.size()),
                          const_cast<sock_filter*>(program.data())};
  // Older kernels otherwise turn on a Spectre mitigation that slows all the command's code, and guards only
  // the command against itself.
  return static_cast<int>(
      ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | SECCOMP_FILTER_FLAG_SPEC_ALLOW, &header));
}

// Only trying tells. The child has no exit signal, so that an ignored SIGCHLD does not take its status.
bool child_gets_listener() {
  const pid_t child = try_spawn({.clone_flags = 0}, [] {
    ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    ::_exit(load_filter(program_for({}), SECCOMP_FILTER_FLAG_NEW_LISTENER) >= 0 ? 0 : 1);
  });
  return child > 0 && await_child(child) == 0;
}

Error cannot_install_filter(int error) {
  return system_error("install the seccomp filter", error, "run `sbx doctor`");
}

Fd install(Program program, bool listens) {
  const unsigned long listen = SECCOMP_FILTER_FLAG_NEW_LISTENER;
  int result = load_filter(program, listens ? listen | wait_killable : 0);
  if (result < 0 && errno == EINVAL && listens) result = load_filter(program, listen);
  if (result < 0) throw cannot_install_filter(errno);
  return listens ? Fd(result) : Fd();
}

}  // namespace

bool can_have_listener() {
  static const bool answer = ::prctl(PR_GET_SECCOMP) == 0 || child_gets_listener();
  return answer;
}

std::string_view why_no_listener() {
  if (std::getenv("SBX_RUN_ID") != nullptr) return "sbx inside sbx cannot listen to system calls";
  utsname machine{};
  ::uname(&machine);
  return mentions(machine.release, "microsoft") ? "WSL2 has taken the one listener to system calls"
                                                : "an outer sandbox keeps sbx from listening to system calls";
}

Fd install_filter(FilterOptions options) {
  if (options.is_brokered || options.traps_files || options.traps_writes || !can_have_listener())
    options.traps_execs = false;
  return install(program_for(options), options.traps_execs);
}

Fd install_file_watch(const FilterOptions& options) {
  if (options.is_brokered) {
    const int reach = options.traps_32_bit_programs ? 3
                      : options.traps_files         ? 2
                      : options.traps_writes        ? 1
                                                    : 0;
    return install(program_in(broker_filters, reach), true);
  }
  if ((!options.traps_files && !options.traps_writes) || !can_have_listener()) return {};
  return install(program_in(file_filters, options.traps_files ? 0 : 1), true);
}

void install_gateway_filter(NewSockets allowed) {
  if (load_filter(program_in(gateway_filters, static_cast<std::size_t>(allowed)),
                  SECCOMP_FILTER_FLAG_TSYNC) != 0)
    throw cannot_install_filter(errno);
}

}  // namespace sbx
