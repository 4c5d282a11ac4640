#include "policy/sandbox/environment.hpp"

#include "core/base/path.hpp"
#include "core/redact/redactor.hpp"
#include "core/redact/secret_names.hpp"
#include "core/sys/files.hpp"
#include "policy/sandbox/home_paths.hpp"
#include "policy/settings/clean_settings.hpp"
#include "policy/tools/tools.hpp"

namespace sbx {
namespace {

bool any_matches(const SettingList& patterns, std::string_view name) {
  return std::ranges::any_of(patterns,
                             [name](const auto& pattern) { return glob_matches(pattern.value, name); });
}

// A secret's value never goes inside, whatever a pattern allows.
bool holds_secret(const Policy& policy, std::string_view name) {
  return std::ranges::any_of(policy.secrets, [name](const auto& secret) {
    return secret.first == name || secret.second.from.value == cat("env:", name);
  });
}

bool is_switch(std::string_view value) {
  return value.size() <= 5 &&
         contains(std::array{"0", "1", "true", "false", "yes", "no", "on", "off"}, to_lower(value));
}

// As PYTHONPATH or NODE_OPTIONS may. Passed on, such a variable would break its tool, or be ignored in
// silence.
bool names_hidden_path(std::string_view value, const SandboxSpec& spec) {
  constexpr std::string_view separators = " :;,=\"'";
  for (std::size_t start = 0, end = 0; end < value.size(); start = end + 1) {
    end = std::min(value.find_first_of(separators, start), value.size());
    std::string_view word = value.substr(start, end - start);
    if (word.starts_with("-I/") || word.starts_with("-L/")) word.remove_prefix(2);
    if (!word.starts_with('/') || word.starts_with("//") || word == "/" || is_within(word, "/dev")) continue;
    const ResolvedPath target = resolve(word);
    const PathRule* rule = spec.files.rule_for(target.path);
    const bool is_own =
        rule != nullptr && rule->access == Access::scratch && (rule->path == target.path || !target.found());
    if (!is_own && !spec.files.shows(target.path) && (target.found() || word == value)) return true;
  }
  return false;
}

// Git stops if one of its settings by variable is missing.
void keep_git_settings_whole(Environment& usual, const Environment& callers) {
  const auto is_setting = [](const auto& variable) {
    return variable.first == "GIT_CONFIG_COUNT" || variable.first.starts_with("GIT_CONFIG_KEY_") ||
           variable.first.starts_with("GIT_CONFIG_VALUE_");
  };
  const bool is_whole = std::ranges::all_of(callers, [&](const auto& variable) {
    return !is_setting(variable) || (usual.contains(variable.first) && !names_a_secret(variable.second));
  });
  if (!is_whole) std::erase_if(usual, is_setting);
}

}  // namespace

bool is_asked_for(const std::string& name, const Policy& policy) {
  return policy.env.set.contains(name) || any_matches(policy.env.allow, name);
}

bool is_kept_out(std::string_view name, const Policy& policy) {
  return any_matches(policy.env.deny, name) || holds_secret(policy, name);
}

void add_usual_variables(SandboxSpec& spec, const Policy& policy) {
  const Redactor redactor(spec.host_environment, {});
  Environment usual;
  for (const auto& [name, value] : spec.host_environment) {
    if (spec.environment.contains(name) || is_kept_out(name, policy)) continue;
    const bool is_listed = tools::has_variable(tools::all<&tools::Tool::usual_variables>(), name);
    const bool is_sessions =
        !is_listed && tools::has_variable(tools::all<&tools::Tool::session_variables>(), name);
    if (is_sessions && (!is_switch(value) || name == "SHLVL" || name.starts_with("SBX_"))) continue;
    const bool is_proxy = is_listed && !mentions(name, "config") && to_lower(name).ends_with("_proxy");
    if (is_proxy && policy.network.mode.value != NetworkMode::open) continue;
    // Elsewhere, what such a variable names is shown at the usual place.
    if (is_location(name) && value.starts_with('/') && !spec.files.is_writable(resolve(value).path)) continue;

    const bool is_secret =
        secrecy_of(name) == Secrecy::certain || redactor.value_of(name, value).bytes() != value;
    // To go round a proxy or a registry whose URL holds a password must not go unsaid.
    if (!is_sessions && (!is_secret || (is_listed && mentions(value, "://")))) spec.withheld.push_back(name);
    if (!is_secret && policy.env.base.value == EnvBase::usual && (is_listed || is_switch(value)) &&
        !names_hidden_path(value, spec))
      usual[name] = value;
  }
  keep_git_settings_whole(usual, spec.host_environment);
  std::erase_if(spec.withheld, [&usual](const std::string& name) { return usual.contains(name); });
  spec.environment.merge(usual);
}

Environment allowed_environment(const Environment& callers, const Policy& policy) {
  Environment allowed;
  for (const auto& [name, value] : callers) {
    const bool listed = name.starts_with("LC_") || contains(tools::all<&tools::Tool::variables>(), name) ||
                        contains(tools::all<&tools::Tool::path_variables>(), name);
    if ((listed || any_matches(policy.env.allow, name)) && !holds_secret(policy, name)) allowed[name] = value;
  }
  for (const auto& [name, setting] : policy.env.set) allowed[name] = setting.value;
  std::erase_if(allowed,
                [&policy](const auto& variable) { return any_matches(policy.env.deny, variable.first); });
  return allowed;
}

}  // namespace sbx
