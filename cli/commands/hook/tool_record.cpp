#include "cli/commands/hook/tool_record.hpp"

#include <optional>

#include "core/audit/other_events.hpp"
#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/changes/undo/recorder.hpp"
#include "core/run/change_log.hpp"
#include "core/sys/files.hpp"
#include "core/sys/resolve.hpp"
#include "policy/permission.hpp"
#include "policy/planner.hpp"

namespace sbx {
namespace {

// All that writing the file NAMED can change: the directories that must be made, and a link in its place.
std::vector<FileWrite> writes_to(const std::string& named) {
  const std::string target = resolve(named).path;
  std::vector<FileWrite> writes{{.kind = FileWrite::Kind::content, .path = target}};
  for (std::string path(parent_path(target)); !exists(path) && path != "/";
       path = std::string(parent_path(path)))
    writes.insert(writes.begin(), {.kind = FileWrite::Kind::create, .path = path});
  if (const std::string link = join_path(resolve(parent_path(named)).path, base_name(named)); link != target)
    writes.push_back({.kind = FileWrite::Kind::remove, .path = link});
  return writes;
}

}  // namespace

ToolRecord::ToolRecord(const HookContext& context, const HookCall& call, const ToolUse& use)
    : context_(context),
      call_(call),
      secrets_(PolicyPlanner(context.caller, {}).secret_values(context.policy)),
      facts_{.session = call.session,
             .via = "hook",
             .place = {call.directory, context.place.workspace},
             .argv = {call.tool}} {
  for (const std::string& path : use.paths)
    paths_.push_back(absolute_path(path_named_by_agent(path, context.caller, facts_.place), "/"));
  facts_.argv.insert(facts_.argv.end(), paths_.begin(), paths_.end());
  if (!use.script.empty()) facts_.argv = {"bash", "-c", use.script};
  if (use.kind == ToolUse::Kind::read || use.kind == ToolUse::Kind::search) facts_.risk = Risk::low;
}

void ToolRecord::refuse(const std::string& rule, const std::string& message) const {
  OwnRun::refuse(facts_, rule, message, context_.policy, context_.caller, secrets_);
}

void ToolRecord::read() const {
  OwnRun run(facts_, context_.policy, context_.caller, secrets_);
  for (const std::string& path : paths_) run.note_file("read", path);
  run.end(true);
}

bool ToolRecord::keeps_changes() const {
  const Setting<bool>& changes = context_.policy.audit.changes;
  return changes.value || !changes.origin.is_request();
}

std::string ToolRecord::store_name() const {
  // No run's id is this long.
  return sha256_hex(cat(call_.session, '\0', call_.id.empty() ? shell_join(facts_.argv) : call_.id))
      .substr(0, 32);
}

void ToolRecord::begin_write() const {
  const Caller& caller = context_.caller;
  // The agent may yet ask its user, or fail. This shows now that the log can be written.
  Journal(context_.policy.audit, caller).record([&](RunRecorder& log) {
    for (const std::string& value : secrets_) log.learn_secret(value);
    log_decision("permission", {"allowed", call_.tool, log.redacted(join(paths_, " "))},
                 context_.policy.audit, caller);
  });
  if (!keeps_changes()) return;
  if (const std::optional<undo::Store> stale = undo::Store::find(caller.state_dir, store_name())) {
    // A second hook, such as the project's, is at the same work.
    if (!stale->try_lock()) return;
    stale->remove();
  }
  undo::Recorder recorder(
      {caller.state_dir, store_name(), context_.place.workspace, caller.home, context_.policy.undo});
  for (const std::string& path : paths_) {
    for (const FileWrite& write : writes_to(path)) {
      if (const std::optional<std::string> failure = recorder.note(write))
        throw Error(cat("what ", shell_quote(path), " holds cannot be kept for `sbx undo`: ", *failure),
                    "the user can make room in sbx's state directory");
    }
  }
}

void ToolRecord::end_write() const {
  std::optional<undo::Store> store = undo::Store::find(context_.caller.state_dir, store_name());
  if (store ? !store->try_lock() : keeps_changes()) return;
  OwnRun run(facts_, context_.policy, context_.caller, secrets_);
  if (store) {
    undo::Changes changes = store->read();
    run.recorder().go_on_from({std::move(*store), std::move(changes), true});
  }
  for (const std::string& path : paths_) run.note_file("write", path);
  run.end(true);
}

}  // namespace sbx
