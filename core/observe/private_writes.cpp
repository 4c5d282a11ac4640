#include "core/observe/private_writes.hpp"

#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/observe/mentions.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

bool is_private(const PathRule* rule) { return rule != nullptr && rule->access == Access::scratch; }

// The entry of DIRECTORY that leads to PATH.
std::string first_step(std::string_view path, const std::string& directory) {
  const std::string_view rest = relative_to(path, directory);
  return join_path(directory, rest.substr(0, rest.find('/')));
}

Strings named_by_command(const SandboxSpec& spec) {
  Strings paths;
  for (const std::string_view word : words_in(spec.argv)) {
    std::string path = path_named(word, spec, spec.start_directory());
    if (is_private(spec.files.rule_for(path)) && !contains(paths, path)) paths.push_back(std::move(path));
  }
  return paths;
}

bool looks_like_hosts(const std::string& path, const SandboxSpec& spec) {
  const std::string& top = spec.files.rule_for(path)->path;
  const std::string first = first_step(path, top), parent(parent_path(path));
  if (top != spec.home.path) return is_directory(first);
  if (!base_name(first).starts_with('.') || (exists(path) && !is_directory(path))) return true;
  // What is installed with ~/.local as its prefix.
  const Strings installed{".local/bin",   ".local/include", ".local/lib",
                          ".local/lib64", ".local/libexec", ".local/share/man"};
  if (std::ranges::any_of(installed,
                          [&](const std::string& name) { return is_below(path, join_path(top, name)); }))
    return true;
  // Any tool may make itself a directory in these.
  return is_directory(parent) &&
         !contains(std::array{"", ".config", ".local", ".local/share"}, relative_to(parent, top));
}

}  // namespace

WatchList paths_to_watch(const SandboxSpec& spec) {
  WatchList list{.paths = named_by_command(spec), .home = spec.home.path};
  const auto add = [&](const std::string& path) {
    if (is_private(spec.files.rule_for(path)) && !contains(list.paths, path)) list.paths.push_back(path);
  };
  add(spec.home.path);
  for (const std::string& name : spec.home.hosts_entries) {
    if (name.starts_with('.')) add(join_path(spec.home.path, name));
  }
  for (const PathRule& rule : spec.files.rules) {
    if (rule.overlay == Overlay::discarded) list.compared.push_back(rule.path);
    // The directories on the way to a mount.
    const PathRule* above = spec.files.rule_above(rule.path);
    if (is_private(above) && above->path != spec.home.path) add(first_step(rule.path, above->path));
  }
  if (!spec.place.workspace.empty()) add(std::string(parent_path(spec.place.workspace)));
  for (const std::string_view name : spec.tool_state) list.skipped.push_back(join_path(spec.home.path, name));
  std::erase_if(list.paths, [&list](const std::string& path) { return is_within_any(path, list.skipped); });
  return list;
}

Strings writes_meant_for_host(Strings written, const SandboxSpec& spec, const ExecTrail& trail) {
  if (written.empty()) return written;
  Strings named = named_by_command(spec);
  for (const ExecCall& call : trail) {
    for (const std::string& word : call.argv) {
      if (word.starts_with("../")) named.push_back(absolute_path(word, call.directory));
    }
  }
  std::erase_if(written, [&](const std::string& path) {
    return !is_private(spec.files.rule_for(path)) ||
           (!is_within_any(path, named) && !looks_like_hosts(path, spec));
  });
  // What lies in a new directory says more than that directory.
  std::ranges::sort(written, TreeOrder());
  Strings deepest;
  for (std::string& path : written) {
    if (!deepest.empty() && is_below(path, deepest.back())) deepest.pop_back();
    deepest.push_back(std::move(path));
  }
  return deepest;
}

Notice notice_of_writes(const Strings& paths, const SandboxSpec& spec) {
  const std::string& path = paths.front();
  const std::string& top = spec.files.rule_for(path)->path;
  const std::string fate =
      top == spec.home.path && !spec.home.store.empty()
          ? cat("went to the sandbox's private home (in ", shell_quote(spec.home.store), "), not to yours")
          : cat("went to the sandbox's private ", top == spec.home.path ? "home" : top, " and is gone");
  std::string grant = path;
  while (!exists(grant)) grant = parent_path(grant);
  return {"private-write",
          cat(shell_quote(path), paths.size() > 1 ? cat(" (and ", paths.size() - 1, " more) ") : " ", fate,
              "; to write it on the host, add --write ", shell_quote(grant))};
}

}  // namespace sbx
