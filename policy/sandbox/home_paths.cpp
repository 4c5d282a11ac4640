#include "policy/sandbox/home_paths.hpp"

#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "core/sys/resolve.hpp"
#include "policy/tools/system.hpp"
#include "policy/tools/tools.hpp"

namespace sbx {
namespace {

std::span<const std::string_view> hidden_in_home() {
  using tools::Tool;
  static const std::vector<std::string_view> names = [] {
    std::vector<std::string_view> list;
    for (const auto& kind : {tools::all<&Tool::credentials>(), tools::all<&Tool::private_directories>()})
      std::ranges::copy(kind, std::back_inserter(list));
    std::erase_if(
        list, [](std::string_view name) { return contains(tools::all<&Tool::cleaned_settings>(), name); });
    return list;
  }();
  return names;
}

// Each variable, and the path that it moves.
const std::vector<std::pair<std::string_view, std::string_view>>& all_locations() {
  static const auto pairs = [] {
    std::vector<std::pair<std::string_view, std::string_view>> list;
    for (const auto& kind :
         {std::span<const std::string_view>(known::base_locations), tools::all<&tools::Tool::locations>()}) {
      for (const std::string_view one : kind)
        list.emplace_back(one.substr(0, one.find('=')), one.substr(one.find('=') + 1));
    }
    return list;
  }();
  return pairs;
}

}  // namespace

bool is_location(std::string_view variable) {
  return std::ranges::any_of(all_locations(),
                             [variable](const auto& location) { return location.first == variable; });
}

HomePaths::HomePaths(const Caller& caller)
    : real_(real_path(caller.home).value_or(caller.home)), sbx_own_{caller.state_dir, caller.config_dir} {
  const PathResolver resolver;
  for (DirectoryEntry& entry : list_directory(real_)) entries_.insert(std::move(entry.name));
  for (const auto& [variable, name] : all_locations()) {
    if (const auto set = caller.environment.find(variable); set != caller.environment.end())
      locations_.insert(*set);
  }
  for (const std::string& path : candidates(hidden_in_home())) {
    if (ResolvedPath resolved = resolver(path); resolved.found())
      credentials_.push_back(std::move(resolved.path));
  }
}

std::optional<std::string> HomePaths::moved(std::string_view name, const Environment& variables) {
  std::optional<std::string> path;
  if (variables.empty()) return path;
  for (const auto& [variable, root] : all_locations()) {
    const auto set = is_within(name, root) ? variables.find(variable) : variables.end();
    // GOPATH may be a list, of which the first counts.
    if (set != variables.end() && set->second.starts_with('/'))
      path = absolute_path(relative_to(name, root),
                           absolute_path(set->second.substr(0, set->second.find(':')), "/"));
  }
  return path;
}

std::optional<std::string> HomePaths::locate(std::string_view name) const {
  if (auto path = moved(name, locations_)) return path;
  if (!entries_.empty() && !entries_.contains(name.substr(0, name.find('/')))) return std::nullopt;
  return join_path(real_, name);
}

Strings HomePaths::candidates(std::span<const std::string_view> names) const {
  Strings paths;
  for (const std::string_view name : names) {
    const bool is_glob = mentions(name, "*");
    if (is_glob && !mentions(name, "/")) {
      for (const std::string& entry : entries_) {
        if (glob_matches(name, entry)) paths.push_back(join_path(real_, entry));
      }
    }
    const auto add = [&](const std::string& path) {
      if (!is_glob) return paths.push_back(path);
      for (const DirectoryEntry& entry : list_directory(std::string(parent_path(path)))) {
        if (glob_matches(base_name(name), entry.name))
          paths.push_back(join_path(parent_path(path), entry.name));
      }
    };
    const std::string usual = join_path(real_, name);
    // A home that cannot be listed may still be searched.
    if (entries_.empty() || entries_.contains(name.substr(0, name.find('/')))) add(usual);
    if (const auto path = moved(name, locations_); path && path != usual) add(*path);
  }
  return paths;
}

bool HomePaths::is_credential(std::string_view path) const { return is_within_any(path, credentials_); }

bool HomePaths::is_sensitive(std::string_view path) const {
  const auto in_home = [this](std::string_view other) { return is_within(other, real_); };
  if (is_within(real_, path) || is_credential(path)) return true;
  // A project that a credential merely links into stays usable, with the credential hidden.
  if (!in_home(path)) return false;
  return std::ranges::any_of(hidden_in_home(),
                             [name = relative_to(path, real_)](std::string_view credential) {
                               return is_within(credential, name) || is_within(name, credential);
                             });
}

bool HomePaths::is_sbx_own(std::string_view path) const { return is_within_any(path, sbx_own_); }

}  // namespace sbx
