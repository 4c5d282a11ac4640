#include "policy/sandbox/environment.hpp"

#include "core/base/path.hpp"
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

}  // namespace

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
