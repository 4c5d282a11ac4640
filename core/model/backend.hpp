#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/model/outcome.hpp"
#include "core/model/sandbox_spec.hpp"
#include "core/model/service.hpp"
#include "core/sys/fd.hpp"

namespace sbx {

// Something in a spec that a backend cannot give.
struct Gap {
  std::string_view id;  // stable: users write it in sandbox.accept_gaps
  std::string_view summary;
  std::string_view cure;
  // What needs it, unless that is a mere default.
  std::optional<Setting<std::string>> request;
};

// Where GAP is there for want of a seccomp listener, says who has that. Else empty.
std::string_view cause_of(const Gap& gap);

// Collects a backend's gaps by id; their words are kept in one table.
class GapList {
 public:
  // ORIGIN is that of the setting which needs it. WHAT names that setting for a refusal.
  void add(std::string_view id, const Origin& origin = {}, const std::string& what = {});
  bool has(std::string_view id) const { return std::ranges::count(gaps_, id, &Gap::id) > 0; }
  std::vector<Gap> take() { return std::move(gaps_); }

 private:
  std::vector<Gap> gaps_;
};

std::span<const Gap> all_gaps();

// This host cannot run the backend at all, so the next may be tried. Any other failure stops the run:
// a command could have arranged it in an earlier run, to get a weaker backend in this one.
class Unavailable : public Error {
 public:
  using Error::Error;
};

// The backend cannot lay an overlay, so the run is planned again without any.
class NoOverlay : public Error {
 public:
  using Error::Error;
};

struct Completion {
  RunEnd end;
  Leftovers left;
  // What has become of each of the spec's, if it was given copies. Nothing for one that is gone or unchanged.
  std::vector<std::optional<std::string>> git_configs;
  bool was_told_to_stop = false;  // by a signal
};

struct BrokerPlan;

// A sandbox whose command has not yet started. Destroying it ends all that is in it.
class Sandbox {
 public:
  virtual ~Sandbox() = default;
  // Returns once no step is left that could make the backend Unavailable. Set-up goes on meanwhile.
  virtual void await_viable() = 0;
  // Returns once all confinement is in place, and throws if any step of it failed.
  virtual void await_ready() = 0;
  // Once it is ready: the seccomp listener. Closed where there is none.
  virtual Fd take_listener() = 0;
  // Once it is viable: its network namespace, if the spec wants a gateway and the backend can have one.
  virtual Fd take_network() = 0;
  // Likewise: the socket at which its lookups arrive, if the spec refuses them and the backend can have one.
  virtual Fd take_lookups() = 0;
  // Likewise: its mount namespace, if it has one.
  virtual Fd take_mounts() = 0;
  // Null unless the supervisor must act for the command.
  virtual const BrokerPlan* broker_plan() const = 0;

  // Starts the command and stays with it until nothing of it is left.
  virtual Completion run(const Services& services) = 0;
};

// A sandbox that is being set up while its run is still being planned. Destroying it leaves no trace.
class HeadStart {
 public:
  virtual ~HeadStart() = default;
  // As Backend::prepare.
  virtual std::unique_ptr<Sandbox> complete(const SandboxSpec& spec) = 0;
};

// What a backend can do. Nothing else tells one from another.
struct Abilities {
  bool confines = true;
  bool needs_image = false;  // so `auto` tries it only where one is set
  bool holds_changes = false;
  // Only with a broker, or where the network namespace belongs to a user namespace of the caller's.
  bool has_gateway = false;
  // Not where a helper has cgroups of its own, or starts the command from a daemon.
  bool takes_cgroup = false;
  bool sees_lookups = false;
  bool hosts_sessions = false;
  bool grants_special_files = false;  // sockets and devices
};

class Backend {
 public:
  Backend(std::string_view its_name, Abilities its_abilities) : name(its_name), abilities(its_abilities) {}
  virtual ~Backend() = default;

  // Beyond those that follow from its abilities.
  virtual void add_gaps(GapList& gaps, const SandboxSpec& spec) const = 0;
  std::vector<Gap> gaps(const SandboxSpec& spec) const;
  // Begins to set up, which goes on while the caller does other work. SPEC must outlive the sandbox.
  virtual std::unique_ptr<Sandbox> prepare(const SandboxSpec& spec) const = 0;
  // May give null.
  virtual std::unique_ptr<HeadStart> start_ahead() const { return nullptr; }

  const std::string_view name;
  const Abilities abilities;
};

// In the order in which `auto` tries them.
using Backends = std::vector<const Backend*>;

}  // namespace sbx
