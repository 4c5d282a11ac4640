#include "backends/common/backends.hpp"
#include "backends/common/launch.hpp"
#include "core/supervisor/supervisor.hpp"

namespace sbx {
namespace {

class Unconfined final : public Backend {
 public:
  explicit Unconfined(std::string_view its_name)
      : Backend(its_name, {.confines = false, .takes_cgroup = true}) {}

  void add_gaps(GapList& gaps, const SandboxSpec& spec) const override {
    gaps.add("sandbox");
    for (const Setting<std::string>& restriction : spec.restrictions)
      gaps.add("sandbox", restriction.origin, restriction.value);
    gaps.add("exec-trace");
  }

  std::unique_ptr<Sandbox> prepare(const SandboxSpec& spec) const override {
    return start_sandbox(std::make_unique<Launcher>(launch_for(spec, *this)));
  }
};

}  // namespace

const Backend& none_backend() {
  static const Unconfined backend("none");
  return backend;
}

const Backend& host_backend() {
  static const Unconfined backend("host");
  return backend;
}

}  // namespace sbx
