#include "backends/common/backends.hpp"
#include "backends/common/launch.hpp"
#include "core/model/gaps.hpp"
#include "core/supervisor/supervisor.hpp"

namespace sbx {
namespace {

class Unconfined final : public Confinement {
 public:
  Unconfined(const SandboxSpec& spec, std::string_view name) : launch_(launch_for(spec, name)) {
    if (spec.starts_in_home) launch_.environment["PWD"] = launch_.directory = spec.place.directory;
    launch_.environment["SBX_NETWORK"] = "open";
  }

  const Launch& launch() const override { return launch_; }

 private:
  Launch launch_;
};

class NoneBackend : public Backend {
 public:
  std::string_view name() const override { return "none"; }
  bool confines() const override { return false; }

  std::vector<Gap> gaps(const SandboxSpec& spec) const override {
    GapList gaps;
    gaps.add("sandbox");
    for (const Setting<std::string>& restriction : spec.restrictions)
      gaps.add("sandbox", restriction.origin, restriction.value);
    gaps.add("exec-trace");
    gaps.add_network_gaps(spec, name());
    return gaps.take();
  }

  std::unique_ptr<Sandbox> prepare(const SandboxSpec& spec) const override {
    return start_sandbox(std::make_unique<Unconfined>(spec, name()));
  }
};

class HostBackend final : public NoneBackend {
 public:
  std::string_view name() const override { return "host"; }
  std::vector<Gap> gaps(const SandboxSpec& /*spec*/) const override { return NoneBackend::gaps({}); }
};

}  // namespace

const Backend& host_backend() {
  static const HostBackend backend;
  return backend;
}

const Backend& none_backend() {
  static const NoneBackend backend;
  return backend;
}

}  // namespace sbx
