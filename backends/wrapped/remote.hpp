#pragma once

#include "backends/wrapped/helper.hpp"
#include "backends/wrapped/inner_init.hpp"
#include "core/supervisor/relay.hpp"

namespace sbx {

// For a helper that takes signals and terminals for itself, or whose sandbox is another process's child:
//
//   supervisor -> keeper -> go-between  <- a socket ->  init -> command
//                        -> helper, which starts ------^
//
// The helper runs in the keeper's session. The go-between stays in the caller's process group, passes
// messages on, and says which signals were sent to that group.
class RemoteConfinement : public Confinement {
 public:
  const Launch& launch() const override { return handover_.launch; }
  Service* service() override { return relay_ ? &*relay_ : nullptr; }

  void exec_helper(const InheritedSignals& signals, const Channel& channel, int terminal) override;
  int outlast(pid_t child) override;

 protected:
  RemoteConfinement(SandboxSpec spec, Strings helpers_variables);

  // In the keeper.
  virtual pid_t start_helper() = 0;
  // How long it may go on once init has ended, before it is killed.
  virtual std::chrono::seconds patience_with_helper() const { return std::chrono::seconds(20); }
  // Readable when init has come.
  virtual int meeting_place() const = 0;
  // In the go-between, once it has.
  virtual Channel admit_init() = 0;
  // In the keeper, when the go-between is gone: an init that comes now must find nobody.
  virtual void close_meeting_place() = 0;

  // Takes the launch and rules from VIEW.
  void hand_over_view(const MountedView& view);

  // With the streams that the command really gets.
  SandboxSpec spec_;
  Handover handover_;
  HelperOutput output_;
  // In the keeper, after outlast().
  std::optional<int> helpers_status_;

 private:
  std::optional<StreamRelay> relay_;
  // Readable once the helper has ended.
  std::pair<Channel, Channel> helpers_end_ = Channel::make_pair();
};

// Those of a helper's mounts, and those that come from being remote.
void add_gaps_of_remote(GapList& gaps, const SandboxSpec& spec);

}  // namespace sbx
