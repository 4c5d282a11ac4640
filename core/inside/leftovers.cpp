#include "core/inside/leftovers.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <set>

#include "core/base/digest.hpp"
#include "core/base/path.hpp"
#include "core/sys/procfs.hpp"

namespace sbx {
namespace {

// Every run pays for this twice, and the command decides how much there is.
constexpr std::size_t most_under_one_path = 500;

void add_contents(std::map<std::string, std::string>& versions, const std::string& path) {
  const auto status = versions.size() < most_under_one_path ? link_status_of(path) : std::nullopt;
  if (!status) return;
  if (!S_ISDIR(status->st_mode)) {
    versions[path] = sha256_hex((S_ISLNK(status->st_mode) ? read_link(path) : read_file(path)).value_or(""));
    return;
  }
  for (const DirectoryEntry& entry : list_directory(path))
    add_contents(versions, join_path(path, entry.name));
}

}  // namespace

LeftoverWatch::LeftoverWatch(const WatchList& list) : list_(list), stamps_(stamps()), contents_(contents()) {}

void LeftoverWatch::add_stamps(Versions& versions, const std::string& path, std::size_t most) const {
  struct statx status {};
  if (versions.size() >= most || versions.contains(path) || contains(list_.skipped, path) ||
      ::statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, STATX_BASIC_STATS, &status) != 0)
    return;
  // The private directories are mounts too, but are met only as paths of the list.
  if ((status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0 && !contains(list_.paths, path)) return;
  if (!S_ISDIR(status.stx_mode)) {
    versions[path] = cat(status.stx_ino, ' ', file_time(status.stx_ctime), ' ', status.stx_size);
    return;
  }
  versions[path] = cat(status.stx_ino);
  for (const DirectoryEntry& entry : list_directory(path)) {
    if (path != list_.home || !entry.name.starts_with('.'))
      add_stamps(versions, join_path(path, entry.name), most);
  }
}

LeftoverWatch::Versions LeftoverWatch::stamps() const {
  Versions versions;
  for (const std::string& path : list_.paths)
    add_stamps(versions, path, versions.size() + most_under_one_path);
  return versions;
}

LeftoverWatch::Versions LeftoverWatch::contents() const {
  Versions versions;
  for (const std::string& path : list_.compared) add_contents(versions, path);
  return versions;
}

Strings LeftoverWatch::written() const {
  Strings paths;
  for (const auto& [path, version] : stamps()) {
    if (const auto earlier = stamps_.find(path); earlier != stamps_.end() && earlier->second == version)
      continue;
    // The first walk may have stopped short of it.
    if (const auto status = link_status_of(path); status && file_time(status->st_ctim) >= started_)
      paths.push_back(path);
  }
  return paths;
}

Strings LeftoverWatch::discarded() const {
  std::vector<std::pair<std::string, std::string>> differences;
  const Versions now = contents();
  std::set_symmetric_difference(contents_.begin(), contents_.end(), now.begin(), now.end(),
                                std::back_inserter(differences));
  std::set<std::string> paths;
  for (const auto& [path, version] : differences) paths.insert(path);
  return {paths.begin(), paths.end()};
}

Strings programs_among(const std::vector<pid_t>& processes) {
  constexpr std::size_t most_names = 20;
  Strings names;
  for (const pid_t pid : processes) {
    // One that is ending has no memory left.
    const bool is_alive =
        names.size() < most_names && process_status(pid).value_or(ProcessStatus{}).resident > 0;
    const std::string name(trim(is_alive ? read_file(cat("/proc/", pid, "/comm")).value_or("") : ""));
    if (!name.empty() && !contains(names, name)) names.push_back(name);
  }
  return names;
}

bool has_lacked_route() {
  // A line of names, then one of numbers.
  const std::string table = read_file("/proc/net/snmp").value_or("");
  const std::vector<std::string_view> lines = split(table, '\n');
  if (lines.size() < 2) return false;
  const std::vector<std::string_view> names = split(lines[0], ' '), numbers = split(lines[1], ' ');
  const auto column = static_cast<std::size_t>(std::ranges::find(names, "OutNoRoutes") - names.begin());
  return column < numbers.size() && numbers[column] != "0";
}

}  // namespace sbx
