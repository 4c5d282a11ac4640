#pragma once

#include <string>

#include "core/base/error.hpp"
#include "core/sys/fd.hpp"

namespace sbx {

// A version 2 cgroup below which sbx may make its own.
struct Delegation {
  std::string path;
  Fd directory;
  bool is_named = false;  // by $SBX_CGROUP, so that doing without it would be a fault
  bool holds_only_sbx = false;
};

// The one that $SBX_CGROUP names, else this process's own if that was handed over to it. Changes nothing.
// Throws why there is none.
Delegation find_delegation();
bool names_a_cgroup();

// What to tell a user whose cgroup PATH is of no use, given PROBLEM.
Error unusable_cgroup(const std::string& path, std::string_view problem);

}  // namespace sbx
