#include "backends/common/backends.hpp"
#include "backends/common/launch.hpp"
#include "backends/native/head_start.hpp"
#include "backends/native/namespaced.hpp"
#include "backends/native/network.hpp"
#include "backends/native/overlay.hpp"
#include "core/inside/mounts.hpp"
#include "core/inside/stream_guard.hpp"
#include "core/supervisor/supervisor.hpp"
#include "core/sys/privileges.hpp"

namespace sbx {
namespace native {
namespace {

// Its init is forked once the spec is known, and inherits that.
class PlannedNamespaced final : public Namespaced {
 public:
  explicit PlannedNamespaced(const SandboxSpec& spec) : spec_(spec) { plan_for(spec); }

  void set_up(const std::function<void()>& await_adoption) override {
    if (spec_.network.mode.value != NetworkMode::open) enter_private_network();
    await_adoption();
    streams_.reopen_input_files(spec_.files);
    lay_overlays(spec_);
    if (spec_.run_as) {
      hand_pipes_to(*spec_.run_as);
      create_files_as(*spec_.run_as);
    }
    enter_new_root({}, spec_.limits, [this] { return std::move(blueprint.mounts); });
    settle_in();
  }

  void after_command(const Channel& supervisor) override {
    streams_.return_offsets();
    Namespaced::after_command(supervisor);
  }

 private:
  const SandboxSpec& spec_;
  StreamGuard streams_;
};

class NativeBackend final : public Backend {
 public:
  std::string_view name() const override { return "native"; }
  bool can_hold_changes() const override { return true; }

  std::vector<Gap> gaps(const SandboxSpec& spec) const override {
    GapList gaps;
    add_gaps_of_mounts(gaps, spec);
    gaps.add_network_gaps(spec, name());
    return gaps.take();
  }

  std::unique_ptr<Sandbox> prepare(const SandboxSpec& spec) const override {
    check_standard_streams();
    return start_sandbox(std::make_unique<PlannedNamespaced>(spec));
  }

  std::unique_ptr<HeadStart> start_ahead() const override { return make_head_start(); }
};

}  // namespace
}  // namespace native

const Backend& native_backend() {
  static const native::NativeBackend backend;
  return backend;
}

}  // namespace sbx
