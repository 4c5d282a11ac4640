#pragma once

#include "core/run/attempt.hpp"
#include "core/run/choose_backend.hpp"
#include "core/session/member.hpp"

namespace sbx {

// Joins the session that ATTEMPT names, which is started if it does not live. Null where the run is not to
// share a sandbox, or its backend cannot. Throws if the session has another policy.
std::unique_ptr<session::Member> join_session(Attempt& attempt);

// What take the place of planning for such a run.
SandboxSpec spec_in_session(Attempt& attempt, const session::Member& member);
Choice choice_in_session(Attempt& attempt, session::Member& member, const SandboxSpec& spec);

// Makes DRAFT that of the session's own run.
void make_room_for_spawner(SandboxSpec& draft, const RunRequest& request);

}  // namespace sbx
