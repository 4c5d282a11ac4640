#include "backends/container/engine.hpp"

#include <unistd.h>

#include "backends/wrapped/helper.hpp"
#include "core/sys/files.hpp"

namespace sbx::container {
namespace {

// A rootless Docker's socket is its user's, and that user is root in its containers.
bool is_rootless_docker(const SandboxSpec& spec) {
  const auto variable = [&spec](std::string_view name) {
    const auto found = spec.host_environment.find(name);
    return found == spec.host_environment.end() ? std::string() : found->second;
  };
  const std::string host = variable("DOCKER_HOST");
  const bool uses_systems = host.empty() && ::access("/var/run/docker.sock", W_OK) == 0;
  const auto socket =
      status_of(host.starts_with("unix://") ? host.substr(7) : variable("XDG_RUNTIME_DIR") + "/docker.sock");
  return !uses_systems && socket && socket->st_uid != 0 && socket->st_uid == ::geteuid();
}

Strings identity_options(const Engine& engine, const SandboxSpec& spec) {
  const Identity user = spec.run_as.value_or(Identity{::geteuid(), ::getegid()});
  if (engine.has_daemon && is_rootless_docker(spec)) return {"--user=0:0"};
  Strings options{cat("--user=", user.uid, ':', user.gid)};
  if (!engine.has_daemon && ::geteuid() != 0) {
    options.emplace_back("--userns=keep-id");
  } else if (!spec.run_as) {
    std::vector<gid_t> groups(static_cast<std::size_t>(std::max(::getgroups(0, nullptr), 0)));
    groups.resize(
        static_cast<std::size_t>(std::max(::getgroups(static_cast<int>(groups.size()), groups.data()), 0)));
    for (const gid_t group : groups) options.push_back(cat("--group-add=", group));
  }
  return options;
}

// By name, because Podman can be set to hand all it has to the container, and CI jobs set DOCKER_PASSWORD.
bool is_engine_setting(std::string_view variable) {
  constexpr std::string_view names[] = {"HOME",
                                        "TMPDIR",
                                        "DBUS_SESSION_BUS_ADDRESS",
                                        "REGISTRY_AUTH_FILE",
                                        "CONTAINER_CONNECTION",
                                        "CONTAINER_HOST",
                                        "CONTAINER_SSHKEY",
                                        "STORAGE_DRIVER",
                                        "STORAGE_OPTS",
                                        "DOCKER_API_VERSION",
                                        "DOCKER_CERT_PATH",
                                        "DOCKER_CONFIG",
                                        "DOCKER_CONTENT_TRUST",
                                        "DOCKER_CONTENT_TRUST_SERVER",
                                        "DOCKER_CONTEXT",
                                        "DOCKER_DEFAULT_PLATFORM",
                                        "DOCKER_HOST",
                                        "DOCKER_TLS",
                                        "DOCKER_TLS_VERIFY"};
  return variable.starts_with("CONTAINERS_") || variable.starts_with("XDG_") || contains(names, variable);
}

}  // namespace

Strings Engine::variables(const SandboxSpec& spec) const {
  Strings variables{cat("PATH=", helper_search_path(spec))};
  for (const auto& [key, value] : spec.host_environment) {
    const bool helps_to_pull = to_lower(key).ends_with("_proxy") || key == pull_variable;
    if (is_engine_setting(key) || (spec.image.may_pull && helps_to_pull))
      variables.push_back(cat(key, '=', value));
  }
  return variables;
}

Strings Engine::run_options(const SandboxSpec& spec, const std::string& container) const {
  Strings argv{program, "run", "--rm", cat("--name=", container), "--label=sbx",
               spec.image.may_pull ? "--pull=missing" : "--pull=never",
               spec.network.mode.value == NetworkMode::open ? "--network=host" : "--network=none",
               "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges",
               // SELinux would keep the container from the workspace, unless that were labelled anew.
               "--security-opt=label=disable",
               // A health check would run outside the filter.
               "--no-healthcheck",
               // An engine can be configured to add an init, also unfiltered, and to share IPC.
               "--init=false", "--ipc=private", "--log-driver=none", "--workdir=/"};
  for (const std::string_view option : split(own_options, ' ')) argv.emplace_back(option);
  // The engine's filter forbids them. Ours stays.
  if (spec.user_namespaces) argv.emplace_back("--security-opt=seccomp=unconfined");
  for (std::string& option : identity_options(*this, spec)) argv.push_back(std::move(option));
  return argv;
}

Strings Engine::removal_of(const std::string& container) const {
  return {program, "rm", "--force", "--volumes", container};
}

}  // namespace sbx::container
