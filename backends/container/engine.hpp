#pragma once

#include "core/model/sandbox_spec.hpp"

namespace sbx::container {

// The command-line client of Docker or Podman.
struct Engine {
  std::string_view name;
  bool has_daemon = false;         // whose children the containers are
  std::string_view own_options;    // of `run`, apart by spaces
  std::string_view pull_variable;  // holds its logins to registries
  std::string program;

  // Those of the caller's that say where the engine and its settings are, as "NAME=VALUE".
  Strings variables(const SandboxSpec& spec) const;

  // `run`, up to the mounts.
  Strings run_options(const SandboxSpec& spec, const std::string& container) const;
  Strings removal_of(const std::string& container) const;
};

}  // namespace sbx::container
