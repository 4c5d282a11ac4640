#pragma once

#include "backends/common/mounted_view.hpp"

namespace sbx::native {

// What init and the command need to know of a native sandbox.
struct Blueprint {
  Launch launch;
  InnerRules rules;
  std::vector<MountStep> mounts;
  std::vector<GitConfig> git_configs;
  std::optional<Identity> run_as;

  auto fields() { return std::tie(launch, rules, mounts, git_configs, run_as); }
};

// All of a native sandbox but init's set-up, whose order depends on when the spec is known.
class Namespaced : public Confinement {
 public:
  const Launch& launch() const override { return blueprint.launch; }
  bool has_pid_namespace() const override { return true; }
  pid_t fork_into_namespaces() override;
  void adopt(pid_t init) override;
  Fd confine() override { return confine_within_mounts(blueprint.rules, blueprint.run_as); }
  Fd watch_files() override { return install_file_watch(blueprint.rules.shut); }
  void after_command(const Channel& supervisor) override;

  // In the supervisor. Fills the blueprint in, and keeps the private home for as long as this lives.
  void plan_for(const SandboxSpec& spec);

  Blueprint blueprint;

 protected:
  // In init, once it is in the new root.
  void settle_in() const;

 private:
  std::optional<HomeStore> home_;
};

}  // namespace sbx::native
