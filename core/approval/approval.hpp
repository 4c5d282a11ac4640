#pragma once

#include <functional>

#include "core/approval/grants.hpp"
#include "core/model/backend.hpp"
#include "core/model/events.hpp"
#include "core/model/verdict.hpp"

namespace sbx {

// What a person needs in order to decide: the whole command, why it needs approval, and what it could reach.
std::string approval_question(const Verdict& verdict, const EnvPolicy& env, const SandboxSpec& spec,
                              const Backend& backend, const std::vector<Gap>& gaps);
// The same for a program that RUN is about to start in DIRECTORY.
std::string nested_question(const Verdict& verdict, const Strings& argv, const std::string& directory,
                            const std::string& run);

// On the terminal. Nothing where there is none.
std::optional<bool> ask_to_run(const std::string& question);

// The same for a host. ARGV is the run's, redacted.
std::string host_question(const std::string& pattern, const Strings& argv, const RunFacts& facts);

struct Approval {
  Approvals::Answer answer = Approvals::Answer::none;
  std::string by;     // as the record names them
  std::string fault;  // why the request could not be stored
};

// The one way to get a person's yes: a grant that is there already; else a prompt, at DRIVER or the terminal;
// else a stored request, which waits as long as POLICY says. QUESTION is for the prompt, and need not be
// redacted.
Approval seek_approval(
    const Approvals& approvals, const ApprovalPolicy& policy, const Ask& ask, const std::string& question,
    RunDriver* driver, const std::function<void()>& before_waiting = [] {});
// "`sbx approvals grant ID`"
std::string grant_command(const Ask& ask);

}  // namespace sbx
