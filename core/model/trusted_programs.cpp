#include "core/model/trusted_programs.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "core/sys/program.hpp"

namespace sbx {
namespace {

// A virtual environment stays on PATH after its project has been left.
bool lies_in_another_workspace(const std::string& path, const SandboxSpec& spec) {
  if (is_within(path, "/usr") || is_within(path, "/bin") || is_within(path, "/sbin")) return false;
  for (std::string_view above = path; above != "/"; above = parent_path(above)) {
    // Version managers are clones too.
    const bool is_homes = above == spec.home.path ||
                          (parent_path(above) == spec.home.path && base_name(above).starts_with('.'));
    if (!is_homes && (exists(join_path(above, ".git")) || exists(join_path(above, "pyvenv.cfg"))))
      return true;
  }
  const std::string homes = join_path(spec.state_dir, "homes");
  return std::ranges::any_of(list_directory(homes), [&](const DirectoryEntry& home) {
    return is_within(path, read_file(cat(homes, '/', home.name, "/workspace")).value_or(""));
  });
}

bool command_could_write(const std::string& path, const SandboxSpec& spec) {
  return is_within(path, spec.place.workspace) || is_within(path, spec.home.store) ||
         spec.files.is_writable(path) || lies_in_another_workspace(path, spec);
}

bool is_suspect(const ResolvedPath& file, const SandboxSpec& spec) {
  const auto is_movable = [&spec](const Link& link) { return command_could_write(link.path, spec); };
  return command_could_write(file.path, spec) || std::ranges::any_of(file.links, is_movable);
}

}  // namespace

std::string helper_search_path(const SandboxSpec& spec) {
  // Not the command's PATH, which a policy may have set.
  const std::string all = search_path_of(spec.host_environment) + ":/usr/local/bin:/usr/bin:/bin";
  Strings safe;
  for (const std::string_view directory : split(all, ':')) {
    if (directory.starts_with('/') && !is_suspect(resolve(directory), spec)) safe.emplace_back(directory);
  }
  return join(safe, ":");
}

std::optional<std::string> find_helper(const std::string& name, const SandboxSpec& spec) {
  const std::string search_path = helper_search_path(spec);
  for (const std::string_view directory : split(search_path, ':')) {
    const auto program = find_program(name, directory, "/");
    if (!program) continue;
    if (const ResolvedPath file = resolve(*program); !is_suspect(file, spec)) return file.path;
  }
  return std::nullopt;
}

void check_names_no_suspect(std::string_view script, const SandboxSpec& spec) {
  const auto home = spec.host_environment.find("HOME");
  std::string plain(script);
  for (const char* spelling : {"${HOME}/", "$HOME/", "~/"})
    plain = replace_all(plain, spelling, cat(home != spec.host_environment.end() ? home->second : "", '/'));
  std::erase_if(plain, [](char c) { return c == '"' || c == '\''; });
  std::ranges::replace_if(
      plain, [](char c) { return contains(std::string_view("\t\n!|&;()<>=`"), c); }, ' ');
  const std::string search_path = helper_search_path(spec);
  for (const std::string_view word : split(plain, ' ')) {
    const std::string path = mentions(word, "/")
                                 ? absolute_path(word, "/")
                                 : find_program(std::string(word), search_path, "/").value_or("");
    const ResolvedPath file = path.empty() || is_within(path, "/dev") ? ResolvedPath() : resolve(path);
    if (!path.empty() && !file.path.empty() && is_suspect(file, spec))
      throw Error(cat("a sandboxed command could have written ", shell_quote(path),
                      ", so sbx does not run it outside"),
                  "keep it outside any project");
  }
}

HostProgram trusted_program(Strings argv, const SandboxSpec& spec) {
  if (mentions(argv[0], "/")) check_names_no_suspect(argv[0], spec);
  const std::optional<std::string> file = find_helper(argv[0], spec);
  if (!file)
    throw Error(
        cat("there is no program ", shell_quote(argv[0]), " outside the places that commands can write"),
        "install it");
  // Some programs go by the name that they are called by.
  const std::string named = find_program(argv[0], helper_search_path(spec), "/").value_or(*file);
  argv[0] = resolve(named).path == *file ? named : *file;
  Environment variables = spec.host_environment;
  const std::string& workspace = spec.place.workspace;
  std::erase_if(variables, [&](const auto& variable) {
    return variable.first != "HOME" && !workspace.empty() &&
           (variable.second.ends_with(workspace) || mentions(variable.second, workspace + '/') ||
            mentions(variable.second, workspace + ':'));
  });
  // The command shares the terminal, and could read what is typed there.
  for (const char* name : {"GPG_TTY", "SSH_TTY", "PWD", "OLDPWD"}) variables.erase(name);
  variables["PATH"] = helper_search_path(spec);
  return {std::move(argv), std::move(variables)};
}

}  // namespace sbx
