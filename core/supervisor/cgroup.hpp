#pragma once

#include <sys/types.h>

#include <memory>
#include <string>

#include "core/base/error.hpp"
#include "core/model/policy.hpp"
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

// The cgroup of one run, made and removed by the supervisor:
//
//   DELEGATED/sbx-ID/          has the limits
//   DELEGATED/sbx-ID/command/  has the command's processes, but not init, which must outlive them
//   DELEGATED/sbx-ID2/         has sbx itself, if that was in DELEGATED: the kernel shares out memory only
//                              from a cgroup without processes
//
// A command that may make namespaces can mount its own cgroup, so the limits lie one level up. Each sbx-ID
// is locked while it is in use, and one that is not was left by an sbx that was killed.
class RunCgroup {
 public:
  // Null where no cgroup is delegated. Throws if $SBX_CGROUP names one that is of no use.
  static std::unique_ptr<RunCgroup> make_if_delegated(const LimitPolicy& limits);
  // Throws why it cannot.
  static std::unique_ptr<RunCgroup> make(const LimitPolicy& limits);

  explicit RunCgroup(Delegation parent) : parent_(std::move(parent)) {}
  RunCgroup(const RunCgroup&) = delete;
  RunCgroup& operator=(const RunCgroup&) = delete;
  // Once the processes that this one has started are gone.
  ~RunCgroup();

  const std::string& parent_path() const { return parent_.path; }
  // A copy of the descriptor of the cgroup that has the limits.
  Fd directory() const;
  // Throws if it cannot.
  void admit(pid_t command) const;

 private:
  struct Child {
    std::string name;
    Fd directory;
  };

  Child make_child() const;
  void take_controllers();
  void give_back_controllers() const;
  void set_limits(const LimitPolicy& limits) const;
  [[noreturn]] void fail(std::string_view action) const;

  Delegation parent_;
  Child run_, own_cgroup_;
};

}  // namespace sbx
