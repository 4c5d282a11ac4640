#include "core/run/session.hpp"

#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/observe/private_writes.hpp"
#include "core/run/lending.hpp"
#include "core/run/session_keeper.hpp"
#include "core/session/spawner.hpp"
#include "core/sys/streams.hpp"

namespace sbx {
namespace {

void check_same_sandbox(const Attempt& attempt, const Environment& theirs) {
  Strings differing;
  for (const auto& [key, value] : attempt.context.sessions->sandbox_keys(attempt.policy)) {
    if (!theirs.contains(key) || theirs.at(key) != value) differing.push_back(key);
  }
  if (differing.empty()) return;
  const std::string& name = attempt.request.session;
  throw Error(cat("session ", name, " lives under another policy, which differs in ", some_of(differing)),
              cat("use another name, or `sbx session end ", name, "` first"));
}

std::unique_ptr<session::Member> start_and_join(Attempt& attempt, const session::Directory& directory) {
  const Fd lock = directory.lock();
  if (auto member = session::Member::join(directory.connect())) return member;
  // It has been planned before, and so has opened the log, whose connection must not be forked.
  if (!attempt.facts.backend.empty())
    throw Error("the session has ended while the run waited", "run it again");
  const std::string fate = directory.clear();
  start_keeper(attempt, directory, lock);
  if (!fate.empty())
    warn(cat("session ", attempt.request.session,
             " starts afresh, with an empty /tmp and nothing running, since ", fate));
  auto member = session::Member::join(directory.connect());
  if (!member)
    throw Error(cat("session ", attempt.request.session, " has ended as soon as it began"),
                "`sbx audit` has its record");
  for (const std::string& notice : member->shared.notices) warn(notice);
  return member;
}

// The caller's shell may have expanded a secret's variable.
void replace_secrets(SandboxSpec& spec, const Attempt& attempt) {
  for (const auto& [name, secret] : attempt.policy.secrets) {
    const auto stand_in = spec.gateway.variables.find(name);
    if (secret.from.value.starts_with("env:") && stand_in != spec.gateway.variables.end())
      replace_secret(spec, attempt.context.caller.variable(secret.from.value.substr(4)), stand_in->second);
  }
  for (const std::string& value : attempt.secret_values) replace_secret(spec, value, "sbx_withheld");
}

}  // namespace

std::unique_ptr<session::Member> join_session(Attempt& attempt) try {
  const RunRequest& request = attempt.request;
  if (!request.shares_sandbox || request.is_dry_run) return nullptr;
  const session::Directory directory(attempt.context.caller.state_dir, attempt.facts.place.workspace,
                                     request.session);
  std::unique_ptr<session::Member> member = session::Member::join(directory.connect());
  if (!member) member = start_and_join(attempt, directory);
  check_same_sandbox(attempt, member->shared.keys);
  return member;
} catch (const Unavailable& reason) {
  note(cat(reason.what(), ", so this run shares nothing with the others of session ",
           attempt.request.session));
  return nullptr;
}

SandboxSpec spec_in_session(Attempt& attempt, const session::Member& member) {
  const session::SharedSandbox& shared = member.shared;
  const Place& place = attempt.facts.place;
  SandboxSpec spec{.argv = attempt.request.argv,
                   .place = place,
                   .run_as = shared.run_as,
                   .host_temp_dir = shared.host_temp_dir,
                   .files = shared.files,
                   .home = shared.home,
                   .guarded = {.patterns = shared.patterns, .traces_writes = true},
                   .gateway = {.variables = shared.stand_ins},
                   .credentials = shared.credentials,
                   .out_of_reach = shared.out_of_reach,
                   .caveats = member.caveats()};
  spec.starts_in_home = !spec.files.shows(place.directory);
  if (spec.starts_in_home && !place.workspace.empty())
    throw Error(cat("cannot start in ", shell_quote(place.directory), ", which the session does not show"),
                "start elsewhere in the workspace");
  attempt.context.sessions->complete(spec, attempt.policy, attempt.context.caller);
  replace_secrets(spec, attempt);
  spec.environment["PWD"] = spec.start_directory();
  spec.watched = paths_to_watch(spec);
  // What it puts into /tmp is there for the next run.
  std::erase_if(spec.watched.paths, [&spec](const std::string& path) {
    const std::string& top = spec.files.rule_for(path)->path;
    return top != spec.home.path && !spec.files.has_rules_below(path) &&
           (path == top || parent_path(path) == top || !exists(std::string(parent_path(path))));
  });
  return spec;
}

Choice choice_in_session(Attempt& attempt, session::Member& member, const SandboxSpec& spec) {
  GapList gaps;
  for (const auto& [id, request] : member.shared.gaps)
    request ? gaps.add(id, request->origin, request->value) : gaps.add(id);
  if (const auto input = status_of_stream(STDIN_FILENO);
      input && S_ISREG(input->st_mode) && !gaps.has("metadata"))
    gaps.add("stream-metadata");
  Choice choice{*std::ranges::find(attempt.context.backends, member.shared.backend, &Backend::name),
                gaps.take(), member.start(spec)};
  attempt.journal->record([](RunRecorder& log) { log.open(); });
  choice.sandbox->await_viable();
  return choice;
}

void make_room_for_spawner(SandboxSpec& draft, const RunRequest& request) {
  const std::optional<std::string> own = real_path("/proc/self/exe");
  if (!own)
    throw system_error("find sbx's own file", errno,
                       "start the session with an sbx that has not been replaced since");
  if (!draft.files.shows(*own)) draft.files.show({*own, Access::read, false});
  draft.argv = {*own, std::string(session::spawner_word), cat(request.descriptors.at(0))};
  // Any of its runs may record what it changes.
  draft.guarded.traces_writes = true;
}

}  // namespace sbx
