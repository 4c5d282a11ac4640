#pragma once

#include <string_view>
#include "core/sys/fd.hpp"

namespace sbx {

// What a command's filter does beyond refusing the calls that no command gets. The rules are in
// backends/filter_compiler, which compiles each combination when sbx is built.
struct FilterOptions {
  bool denies_user_namespaces = true;
  // Where Landlock cannot keep signals from the caller's process group.
  bool denies_kill_of_own_group = false;
  // A trapped call waits until the listener has answered.
  bool traps_execs = true;

  // For a command without namespaces of its own. Each of the next three replaces one of those, or a Landlock
  // right that the kernel lacks.
  bool shares_host_namespaces = false;
  bool denies_internet_sockets = false;
  bool denies_unix_sockets = false;
  bool denies_truncation_by_name = false;
  // Each of the rest leaves all trapping to install_file_watch(). The first has the broker answer for sockets
  // and System V IPC; of Unix sockets, only pairs for datagrams are then denied here.
  bool is_brokered = false;
  bool traps_files = false;            // else the broker sees only paths that do not start at a descriptor
  bool traps_writes = false;           // just the calls that change a file
  bool traps_32_bit_programs = false;  // and every path: the broker guards files
};

// A combination's number has a bit for each of these.
inline constexpr bool FilterOptions::*filter_switches[] = {&FilterOptions::denies_user_namespaces,
                                                           &FilterOptions::denies_kill_of_own_group,
                                                           &FilterOptions::traps_execs,
                                                           &FilterOptions::shares_host_namespaces,
                                                           &FilterOptions::denies_internet_sockets,
                                                           &FilterOptions::denies_unix_sockets,
                                                           &FilterOptions::denies_truncation_by_name,
                                                           &FilterOptions::is_brokered};

// A process has one seccomp listener at most, so an outer sandbox may have taken it.
bool can_have_listener();
// Who has it, as a clause.
std::string_view why_no_listener();

// Each needs no_new_privs, and throws if its filter cannot be installed.

// Gives the listener, if anything is trapped.
Fd install_filter(FilterOptions options);
// From then on, every call that names a file waits for the listener too. Does nothing unless OPTIONS ask for
// it.
Fd install_file_watch(const FilterOptions& options);
// For all threads: only the calls that the gateway needs.
enum class NewSockets { none, internet, any };
void install_gateway_filter(NewSockets allowed);

}  // namespace sbx
