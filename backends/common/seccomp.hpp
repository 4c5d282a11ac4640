#pragma once

namespace sbx {

// What the filter shuts beyond the calls that no sandboxed command gets.
struct FilterOptions {
  bool namespaces = true;
  // Each of these stands in for a namespace or a Landlock right that is missing.
  bool signals_to_own_group = false;
  bool internet_sockets = false;
  bool unix_sockets = false;
  bool shared_ipc = false;
  bool truncation_by_name = false;
};

// Needs no_new_privs. Throws if the filter cannot be installed.
void install_filter(const FilterOptions& shut);

}  // namespace sbx
