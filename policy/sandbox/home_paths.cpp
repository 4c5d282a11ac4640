#include "policy/sandbox/home_paths.hpp"

#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "core/sys/resolve.hpp"
#include "policy/tools/system.hpp"

namespace sbx {

HomePaths::HomePaths(const Caller& caller)
    : real_(real_path(caller.home).value_or(caller.home)), sbx_own_{caller.state_dir, caller.config_dir} {
  const DirectoryMemory memory;
  for (DirectoryEntry& entry : list_directory(real_)) entries_.insert(std::move(entry.name));
  for (const std::string& path : candidates(known::credentials)) {
    if (ResolvedPath resolved = resolve(path); resolved.found())
      credentials_.push_back(std::move(resolved.path));
  }
}

Strings HomePaths::candidates(std::span<const std::string_view> names) const {
  Strings paths;
  for (const std::string_view name : names) {
    // A home that cannot be listed may still be searched.
    if (entries_.empty() || entries_.contains(name.substr(0, name.find('/'))))
      paths.push_back(join_path(real_, name));
  }
  return paths;
}

bool HomePaths::is_credential(std::string_view path) const { return is_within_any(path, credentials_); }

bool HomePaths::is_sensitive(std::string_view path) const {
  const auto in_home = [this](std::string_view other) { return is_within(other, real_); };
  if (is_within(real_, path) || is_credential(path)) return true;
  // A project that a credential merely links into stays usable, with the credential hidden.
  if (!in_home(path)) return false;
  return std::ranges::any_of(known::credentials,
                             [name = relative_to(path, real_)](std::string_view credential) {
                               return is_within(credential, name) || is_within(name, credential);
                             });
}

bool HomePaths::is_sbx_own(std::string_view path) const { return is_within_any(path, sbx_own_); }

}  // namespace sbx
