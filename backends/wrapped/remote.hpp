#pragma once

#include "backends/common/mounted_view.hpp"
#include "backends/wrapped/helper.hpp"
#include "backends/wrapped/inner_init.hpp"
#include "core/supervisor/relay.hpp"

namespace sbx {

// For a helper that takes signals and terminals for itself, or whose sandbox is another process's child:
//
//   supervisor -> keeper -> proxy       <- a socket ->  init -> command
//                        -> helper, which starts ------^
//
// The helper runs in the keeper's session. The proxy stays in the caller's process group, passes
// messages on, and says which signals were sent to that group.
class RemoteLauncher : public Launcher {
 public:
  std::vector<int> descriptors() const override;
  Service* service() override { return relay_ ? &*relay_ : nullptr; }

  [[noreturn]] void become_init(const Inherited& inherited) override;
  int await_init(pid_t child) override;

 protected:
  RemoteLauncher(SandboxSpec spec, Strings helpers_variables);

  virtual std::vector<int> helper_descriptors() const = 0;
  // In the keeper.
  virtual pid_t start_helper() = 0;
  // How long it may go on once init has ended, before it is killed.
  virtual std::chrono::seconds helper_exit_timeout() const { return std::chrono::seconds(20); }
  // Readable when init has come.
  virtual int meeting_place() const = 0;
  // In the proxy, once it has.
  virtual Fd admit_init() = 0;
  // In the keeper, when the proxy is gone: an init that comes now must find nobody.
  virtual void close_meeting_place() = 0;

  void launch_from(const MountedView& view);

  // With the streams that the command really gets.
  SandboxSpec spec_;
  InnerInitPlan init_plan_;
  HelperOutput output_;
  // In the keeper, after await_init().
  std::optional<int> helpers_status_;

 private:
  std::optional<StreamRelay> relay_;
  // Readable once the helper has ended.
  Fd helpers_end_;
};

// Those of a helper's mounts, and those that come from being remote.
void add_gaps_of_remote(GapList& gaps, const SandboxSpec& spec);

}  // namespace sbx
