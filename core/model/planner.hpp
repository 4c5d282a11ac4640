#pragma once

#include "core/model/credentials.hpp"
#include "core/model/events.hpp"
#include "core/model/sandbox_spec.hpp"
#include "core/model/verdict.hpp"

namespace sbx {

// The steps of a run that policy decides, for one command.
class Planner {
 public:
  virtual ~Planner() = default;
  // Only for speed: false where it is clear without any policy that a head start would guess wrong.
  virtual bool expects_default_sandbox() const = 0;
  virtual Place find_place() const = 0;
  virtual Policy load_policy(const Place& place) const = 0;
  // Where to record an attempt whose policy could not be loaded.
  virtual AuditPolicy fallback_audit() const = 0;
  virtual Verdict judge(const Policy& policy, const Place& place) const = 0;
  virtual Verdict judge_exec(const ExecCall& call, const Policy& policy, const Place& place) const = 0;
  virtual SandboxSpec describe_sandbox(const Policy& policy, const Place& place, bool may_overlay) const = 0;
  // Fetches what POLICY lends, and gives DRAFT what stands in for it. An agent's files go into
  // AGENT_DIRECTORY.
  virtual Credentials lend_credentials(const Policy& policy, SandboxSpec& draft,
                                       const std::string& agent_directory, HelperAnswers& answers) const = 0;
  // The values of its secrets, as far as they can be had without running anything.
  virtual Strings secret_values(const Policy& policy) const = 0;
  // What is known to stand in the way of the programs that a run has started.
  virtual Notices advise(const SandboxSpec& spec, const ExecTrail& trail, bool has_failed) const = 0;
};

// What policy decides for a run that joins a sandbox which another has planned.
class SessionPlanner {
 public:
  virtual ~SessionPlanner() = default;

  // The values of the keys that make the sandbox, by key. The runs of a session must agree on them.
  virtual Environment sandbox_keys(const Policy& policy) const = 0;
  // SPEC has the session's files. Adds what is the run's own: its limits, the variables that it would get of
  // its caller's, and git's configs as they are now.
  virtual void complete(SandboxSpec& spec, const Policy& policy, const Caller& caller) const = 0;
};

}  // namespace sbx
