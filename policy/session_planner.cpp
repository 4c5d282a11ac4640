#include "policy/session_planner.hpp"

#include "core/changes/git/config.hpp"
#include "policy/command_launch.hpp"
#include "policy/config/keys.hpp"
#include "policy/sandbox/environment.hpp"
#include "policy/settings/clean_settings.hpp"
#include "policy/tools/tools.hpp"

namespace sbx {
namespace {

bool makes_sandbox(std::string_view key) {
  constexpr std::string_view tables[] = {"sandbox.", "filesystem.", "network.", "secrets.", "ssh.", "git."};
  constexpr std::string_view singles[] = {"limits.memory",    "limits.cpu_time", "limits.processes",
                                          "limits.file_size", "audit.execs",     "audit.dir"};
  return key != "sandbox.host_commands" &&
         (contains(singles, key) ||
          std::ranges::any_of(tables, [key](std::string_view table) { return key.starts_with(table); }));
}

// No mount covers a repository that is younger than its session, but what a command changes there is put
// back.
void guard_newer_paths(SandboxSpec& spec) {
  FileView& files = spec.files;
  std::ranges::copy_if(files.absent_protected, std::back_inserter(spec.made_before),
                       [](const std::string& path) { return exists(path); });
  for (const std::string& path : Strings(spec.made_before)) {
    if (base_name(path) != ".git" || !is_directory(path)) continue;
    std::erase(files.absent_protected, path);
    for (const char* name : {"hooks", "config"}) {
      files.absent_protected.push_back(join_path(path, name));
      spec.made_before.push_back(join_path(path, name));
    }
    files.git_configs.push_back({join_path(path, "config")});
  }
}

class PolicySessionPlanner final : public SessionPlanner {
 public:
  Environment sandbox_keys(const Policy& policy) const override {
    Environment values;
    for (const config::Key& key : config::all_keys()) {
      if (!makes_sandbox(key.name)) continue;
      std::string& text = values[std::string(key.name)];
      for (const auto& value : key.access.fetch(policy))
        text +=
            cat(value.number, ' ', value.name.size(), ':', value.name, value.text.size(), ':', value.text);
    }
    return values;
  }

  void complete(SandboxSpec& spec, const Policy& policy, const Caller& caller) const override {
    spec.network = policy.network;
    spec.secrets = policy.secrets;
    spec.limits = policy.limits;
    spec.user_namespaces = policy.sandbox.user_namespaces.value;
    spec.traces_execs = policy.audit.execs.value;
    spec.host_environment = caller.environment;
    spec.state_dir = caller.state_dir;
    spec.tool_state = tools::all<&tools::Tool::state>();
    spec.start_up_files = tools::all<&tools::Tool::start_up_files>();
    spec.planned_at = std::time(nullptr);
    spec.environment = allowed_environment(caller.environment, policy);
    spec.environment.try_emplace("HOME", spec.home.path);
    add_usual_variables(spec, policy);

    guard_newer_paths(spec);
    for (GitConfig& config : spec.files.git_configs) {
      config.shown = config.text = read_file(config.path, 16 << 20).value_or("");
      const git::Config whole = git::parse_config(config.text);
      const Redactor redactor(caller.environment, policy.audit.redact);
      if (const git::Config clean = SettingsCleaner(redactor).clean(whole); clean != whole)
        config.shown = git::format_config(clean);
    }
    prepare_launch(spec, caller);
  }
};

}  // namespace

const SessionPlanner& session_planner() {
  static const PolicySessionPlanner planner;
  return planner;
}

}  // namespace sbx
