#pragma once

#include <string>

#include "cli/commands/hook/hook_context.hpp"
#include "cli/commands/hook/payload.hpp"
#include "core/model/events.hpp"
#include "policy/tool_use.hpp"

namespace sbx {

// Puts a call of an agent's own tool into the log, as a run of its session. All of these throw.
//
// A write takes two calls of the hook. The first keeps what is about to be replaced, in an unfinished undo
// store that is named after the call, and the second makes that a run's. If the agent never makes the call,
// the store goes with age.
class ToolRecord {
 public:
  ToolRecord(const HookContext& context, const HookCall& call, const ToolUse& use);

  void refuse(const std::string& rule, const std::string& message) const;
  void read() const;
  void begin_write() const;
  void end_write() const;

 private:
  bool keeps_changes() const;
  std::string store_name() const;

  const HookContext& context_;
  const HookCall& call_;
  Strings paths_, secrets_;
  RunFacts facts_;
};

}  // namespace sbx
