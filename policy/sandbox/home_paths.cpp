#include "policy/sandbox/home_paths.hpp"

#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "core/sys/resolve.hpp"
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

}  // namespace

HomePaths::HomePaths(const Caller& caller)
    : real_(real_path(caller.home).value_or(caller.home)), sbx_own_{caller.state_dir, caller.config_dir} {
  const PathResolver resolver;
  for (DirectoryEntry& entry : list_directory(real_)) entries_.insert(std::move(entry.name));
  for (const std::string& path : candidates(hidden_in_home())) {
    if (ResolvedPath resolved = resolver(path); resolved.found())
      credentials_.push_back(std::move(resolved.path));
  }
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
    // A home that cannot be listed may still be searched.
    if (!entries_.empty() && !entries_.contains(name.substr(0, name.find('/')))) continue;
    if (!is_glob) paths.push_back(join_path(real_, name));
    const std::string directory = is_glob ? join_path(real_, parent_path(name)) : "";
    for (const DirectoryEntry& entry : is_glob ? list_directory(directory) : std::vector<DirectoryEntry>()) {
      if (glob_matches(base_name(name), entry.name)) paths.push_back(join_path(directory, entry.name));
    }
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
