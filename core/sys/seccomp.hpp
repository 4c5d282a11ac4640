#pragma once

#include "core/sys/fd.hpp"

namespace sbx {

// What the filter shuts beyond the calls that no sandboxed command gets. The rules are in
// backends/filter_compiler, which compiles each combination when sbx is built.
struct FilterOptions {
  bool namespaces = true;
  // Each of these stands in for a namespace or a Landlock right that is missing.
  bool signals_to_own_group = false;
  bool internet_sockets = false;
  bool unix_sockets = false;
  // For a command that shares the host's namespaces. The peers of pseudo-terminals then come from the
  // listener.
  bool shared_namespaces = false;
  bool truncation_by_name = false;
  // Not shut, but held until the listener has answered.
  bool unseen_execs = true;
  // Leaves the listener to install_file_watch().
  bool watches_files = false;
};

// A combination's number has a bit for each of these.
inline constexpr bool FilterOptions::*filter_switches[] = {
    &FilterOptions::namespaces,   &FilterOptions::signals_to_own_group, &FilterOptions::internet_sockets,
    &FilterOptions::unix_sockets, &FilterOptions::shared_namespaces,    &FilterOptions::truncation_by_name,
    &FilterOptions::unseen_execs};

// A process has one listener at most, so an outer sandbox may have taken it.
bool can_trace_execs();

// Needs no_new_privs. Gives the listener if execs can be traced, and throws if the filter cannot be
// installed.
Fd install_filter(FilterOptions shut);
// From then on, every call that names a file waits for the listener too. Does nothing unless SHUT asks for
// it.
Fd install_file_watch(const FilterOptions& shut);

}  // namespace sbx
