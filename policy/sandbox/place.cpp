#include "policy/sandbox/place.hpp"

#include <cerrno>
#include <span>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/files.hpp"
#include "policy/tools/system.hpp"
#include "policy/tools/tools.hpp"

namespace sbx {
namespace {

constexpr std::string_view system_trees[] = {"/boot",    "/dev",       "/proc",     "/run",
                                             "/var/log", "/var/cache", "/var/mail", "/var/spool"};
// Projects are at home below these, though not in them.
constexpr std::string_view project_shelves[] = {"/opt", "/usr/src", "/usr/local/src", "/dev/shm",
                                                "/run/media"};
constexpr std::string_view shared_directories[] = {"/",    "/home", "/media", "/mnt",     "/root",
                                                   "/srv", "/tmp",  "/var",   "/var/lib", "/var/tmp"};

bool is_system_directory(std::string_view path) {
  if (std::ranges::any_of(project_shelves,
                          [path](std::string_view shelf) { return is_below(path, shelf); })) {
    return false;
  }
  return contains(shared_directories, path) || is_within_any(path, system_trees) ||
         is_within_any(path, known::system_directories);
}

// $HOME may have been pointed elsewhere, and root may stand in anyone's home.
bool holds_its_owners_home(const std::string& path) {
  const auto status = status_of(path);
  const std::optional<Account> owner = status ? account_of(status->st_uid) : std::nullopt;
  return owner && is_within(owner->home, path);
}

bool may_be_workspace(const std::string& path, const HomePaths& home) {
  const auto overlaps = [&](std::span<const std::string_view> names) {
    return std::ranges::any_of(names, [&](std::string_view name) {
      const std::string other = join_path(home.real(), name);
      return is_within(path, other) || is_within(other, path);
    });
  };
  if (is_system_directory(path) || home.is_sensitive(path)) return false;
  if (is_within(path, home.real()) &&
      (overlaps(known::configuration) || overlaps(tools::all<&tools::Tool::programs>())))
    return false;
  return !home.is_sbx_own(path) && !holds_its_owners_home(path);
}

std::string enclosing_work_tree(std::string path) {
  for (; path != "/"; path = std::string(parent_path(path))) {
    if (exists(join_path(path, ".git"))) return path;
  }
  return {};
}

std::string real_directory(const std::string& path, std::string_view use) {
  const std::optional<std::string> real = real_path(path);
  if (real && is_directory(*real)) return *real;
  throw system_error(cat("use ", path, " as the ", use), real ? ENOTDIR : errno,
                     "name a directory that exists");
}

}  // namespace

Place find_place(const HomePaths& home, const std::string& directory, const std::string& chosen_workspace) {
  Place place{.directory = real_directory(directory, "starting directory")};
  if (!chosen_workspace.empty()) {
    place.workspace = real_directory(chosen_workspace, "workspace");
    return place;
  }
  if (std::string tree = enclosing_work_tree(place.directory);
      !tree.empty() && may_be_workspace(tree, home)) {
    place.workspace = std::move(tree);
  } else if (may_be_workspace(place.directory, home)) {
    place.workspace = place.directory;
  }
  return place;
}

}  // namespace sbx
