#pragma once

#include <span>

#include "core/base/text.hpp"

namespace sbx::tools {

// All that sbx knows of a tool, for the sandbox, the judge, the hints and `policy init` alike. A field is a
// list apart by spaces, unless it says otherwise. Paths are relative to home.
struct Tool {
  std::string_view name;

  // Files at the top of a project that uses it, and tools that share those and take its place.
  std::string_view markers, superseded_by;
  std::string_view fetching_command;     // what follows `sbx run`
  std::string_view publishing_commands;  // apart by commas
  std::string_view suggested_variables;

  // Passed on. What the second kind names is shown too.
  std::string_view variables, path_variables;
  // Shown read-only; the last kind as copies without their secrets.
  std::string_view programs, settings, cleaned_settings;
  // Hidden unless cleaned, and high risk to read. The last part of one may be a glob.
  std::string_view credentials;
  // Hidden whole, though only their credentials are a risk to read.
  std::string_view private_directories;
  // What it keeps for itself, and what a shell reads. The private home has its own, so neither a miss nor a
  // write of the first kind needs explaining.
  std::string_view state, start_up_files;
  // The hosts that its downloads need, and their name in an allowlist.
  std::string_view host_set, hosts;
  // Where it must POST in order to read, for the set's :read form.
  std::string_view reading_posts;

  // Passed on under env.base = "usual"; and those that shells and terminals set, which nobody misses. A name
  // may end in a star.
  std::string_view usual_variables, session_variables;
  // VARIABLE=PATH: the variable moves that path and all below it. Of two, the later wins.
  std::string_view locations;
  // As the two kinds of settings above, but only within the ceiling's bound on reading.
  std::string_view extra_settings, extra_cleaned_settings;
  // Not hidden, but advice to show one comes with a caution.
  std::string_view delicate_directories;
  // Overlaid in a project that has one of its markers, or of these.
  std::string_view cache_markers, download_caches, build_caches;

  // The rest are commands, as is_any_of() takes them, but for the sockets.
  std::string_view commands;
  std::string_view installers;  // that write into the toolchain
  std::string_view hook_installers, namespace_makers;
  std::string_view sockets;  // that its commands look for: a path, or $VARIABLE and the rest of one
  std::string_view downloading_commands;

  // Where it stores its logins to hosts, and where its keys are.
  std::string_view login_files, key_directories;
  // Its settings within an installation, and where in home such installations lie.
  std::string_view installed_settings, installations;
  // What makes it run a program outside the sandbox, in home and in a project.
  std::string_view hook_files, project_hook_files;
};

std::span<const Tool> known_tools();
const Tool* find_host_set(std::string_view name);
// Whether NAME is in a list of variables.
bool has_variable(std::span<const std::string_view> list, std::string_view name);

// One field of all tools together.
template <std::string_view Tool::*field>
std::span<const std::string_view> all() {
  static const std::vector<std::string_view> items = [] {
    std::vector<std::string_view> list;
    for (const Tool& tool : known_tools())
      std::ranges::copy(split(tool.*field, ' '), std::back_inserter(list));
    return list;
  }();
  return items;
}

}  // namespace sbx::tools
