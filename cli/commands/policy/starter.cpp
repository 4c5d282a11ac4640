#include "cli/commands/policy/starter.hpp"

#include "cli/commands/policy/spelling.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "policy/config/profiles.hpp"
#include "policy/tools/tools.hpp"

namespace sbx {
namespace {

// The lists are separated by commas.
void add_new_items(Strings& list, std::string_view items, char separator) {
  for (const std::string_view item : split(items, separator)) {
    if (!contains(list, item)) list.emplace_back(item);
  }
}

bool is_of_kind(const tools::Tool& kind, const Strings& files, const Strings& kinds_so_far) {
  const auto is_there = [&files](std::string_view marker) {
    return std::ranges::any_of(files,
                               [marker](const std::string& name) { return glob_matches(marker, name); });
  };
  const auto was_found = [&kinds_so_far](std::string_view other) { return contains(kinds_so_far, other); };
  return std::ranges::any_of(split(kind.markers, ' '), is_there) &&
         std::ranges::none_of(split(kind.superseded_by, ' '), was_found);
}

bool is_env_file(const std::string& name) {
  return (name == ".env" || name.starts_with(".env.")) && !contains(config::env_templates, name) &&
         is_utf8(name);
}

std::string toml_list(const Strings& items) {
  Strings quoted;
  for (const std::string& item : items) quoted.push_back(toml_string(item));
  return cat('[', join(quoted, ", "), ']');
}

std::string starter_filesystem(const Project& project, bool can_deny) {
  std::string text = "\n[filesystem]\n";
  if (!project.env_files.empty()) {
    text += can_deny ? "# Commands cannot read these. Take out any that the project needs in order to run.\n"
                     : "# No backend here can hide these from commands: see `sbx doctor`.\n# ";
    text += cat("deny = ", toml_list(project.env_files), '\n');
  }
  if (!project.ci_files.empty()) text += cat("# protect = ", toml_list(project.ci_files), '\n');
  return text + "# read = [\"~/datasets\"]  # needs trust\n";
}

std::string starter_network(const Project& project) {
  std::string text = "\n[network]\n";
  if (!project.fetching_commands.empty()) text += "# It is off. To open it for one command:\n";
  for (const std::string& command : project.fetching_commands) text += cat("#   sbx run ", command, '\n');
  return text + "# allow = [\"@github\", \"localhost:5432\"]  # needs trust\n";
}

}  // namespace

Project survey_project(const std::string& workspace) {
  Strings files;
  for (const DirectoryEntry& entry : list_directory(workspace)) {
    if (!is_directory(join_path(workspace, entry.name))) files.push_back(entry.name);
  }
  std::ranges::sort(files);
  Project project;
  for (const tools::Tool& kind : tools::known_tools()) {
    if (!is_of_kind(kind, files, project.kinds)) continue;
    project.kinds.emplace_back(kind.name);
    add_new_items(project.fetching_commands, kind.fetching_command, ',');
    add_new_items(project.outward_commands, kind.publishing_commands, ',');
    add_new_items(project.variables, kind.suggested_variables, ' ');
  }
  for (const std::string& name : files) {
    if (is_env_file(name)) project.env_files.push_back(escape_glob(name));
  }
  for (const char* name : {".github/workflows", ".gitlab-ci.yml"}) {
    if (exists(join_path(workspace, name))) project.ci_files.emplace_back(name);
  }
  return project;
}

std::string starter_policy(const Project& project, bool can_deny) {
  std::string text =
      cat("# What commands run by sbx may do in this ", join(project.kinds, " and "),
          project.kinds.empty() ? "" : " ", "project. See `man sbx-policy`.\n",
          "# Restrictions apply at once. A line that grants something needs `sbx policy trust`.\n",
          "version = 1\n");
  text += starter_filesystem(project, can_deny) + starter_network(project);
  if (!project.variables.empty())
    text += cat("\n[env]\n# allow = ", toml_list(project.variables), "  # needs trust\n");
  text += "\n[commands]\n";
  if (!project.outward_commands.empty())
    text += cat("# These need approval.\nask = ", toml_list(project.outward_commands), '\n');
  return text + "# deny = [\"git push --force\"]\n\n[limits]\n# timeout = \"30m\"\n# memory = \"4G\"\n";
}

}  // namespace sbx
