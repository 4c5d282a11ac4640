#include "cli/commands/agent/defaults.hpp"

#include "core/base/error.hpp"
#include "core/redact/redactor.hpp"
#include "policy/settings/url.hpp"
#include "policy/tools/tools.hpp"

namespace sbx {
namespace {

// The host of the URL in one of LIST's variables, if that is set.
std::optional<std::string> endpoint_in(std::string_view list, const Caller& caller) {
  for (const std::string_view entry : split(list, ',')) {
    const std::string value = entry.starts_with('$') ? caller.variable(entry.substr(1)) : "";
    if (value.empty()) continue;
    const std::vector<Url> urls = urls_in(value);
    if (urls.empty() || urls[0].host.empty())
      throw Error(cat(entry, " is not a URL"), "write it as https://HOST/PATH, or unset it");
    return std::string(urls[0].host);
  }
  return std::nullopt;
}

}  // namespace

std::vector<FlagSetting> defaults_for(const tools::Agent& agent, const Caller& caller) {
  std::vector<FlagSetting> defaults;
  const auto add = [&defaults](std::string key, std::string_view value) {
    defaults.push_back({std::move(key), std::string(value), "sbx agent", true});
  };
  add("limits.timeout", "0s");
  add("approval.skip_undoable", "true");
  add("approval.wait", "10m");
  for (const std::string_view host : split(agent.hosts, ' ')) add("network.allow", host);

  for (const std::string_view key : split(agent.keys, ' ')) {
    const std::string_view name = key.substr(0, key.find('@')), hosts = key.substr(name.size() + 1);
    const std::optional<std::string> endpoint = endpoint_in(hosts, caller);
    if (endpoint) add("network.allow", *endpoint);
    if (caller.variable(name).empty() || (!endpoint && hosts.starts_with('$'))) continue;
    add(cat("secrets.", name, ".from"), cat("env:", name));
    for (const std::string_view host : split(endpoint ? *endpoint : hosts, ',')) {
      if (!host.starts_with('$')) add(cat("secrets.", name, ".hosts"), host);
    }
  }

  const Redactor redactor(caller.environment, {});
  const std::vector<std::string_view> passed = split(agent.variables, ' ');
  for (const auto& [name, value] : caller.environment) {
    if (tools::has_variable(passed, name) && redactor.value_of(name, value).bytes() == value)
      add("env.allow", name);
  }
  for (const std::string_view variable : split(agent.set_variables, ' ')) {
    const std::size_t equals = variable.find('=');
    add(cat("env.set.", variable.substr(0, equals)), variable.substr(equals + 1));
  }
  return defaults;
}

}  // namespace sbx
