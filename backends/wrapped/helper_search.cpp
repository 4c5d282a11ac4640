#include "backends/wrapped/helper_search.hpp"

#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "core/sys/program.hpp"
#include "core/sys/resolve.hpp"

namespace sbx {
namespace {

// A virtual environment stays on PATH after its project has been left.
bool lies_in_another_workspace(const std::string& path, const SandboxSpec& spec) {
  if (is_within(path, "/usr") || is_within(path, "/bin") || is_within(path, "/sbin")) return false;
  for (std::string_view above = path; above != "/"; above = parent_path(above)) {
    if (above != spec.home.path &&
        (exists(join_path(above, ".git")) || exists(join_path(above, "pyvenv.cfg"))))
      return true;
  }
  const std::string homes = join_path(spec.state_dir, "homes");
  return std::ranges::any_of(list_directory(homes), [&](const DirectoryEntry& home) {
    return is_within(path, read_file(cat(homes, '/', home.name, "/workspace")).value_or(""));
  });
}

bool command_could_write(const std::string& path, const SandboxSpec& spec) {
  const PathRule* rule = spec.files.rule_for(path);
  return is_within(path, spec.place.workspace) || is_within(path, spec.home.store) ||
         (rule != nullptr && rule->access == Access::write) || lies_in_another_workspace(path, spec);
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

}  // namespace sbx
