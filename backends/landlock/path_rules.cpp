#include "backends/landlock/path_rules.hpp"

#include <dirent.h>

#include <set>

#include "core/base/path.hpp"
#include "core/sys/files.hpp"

namespace sbx::landlock {
namespace {

using PathSet = std::set<std::string, TreeOrder>;

bool holds_hidden(const std::string& directory, const PathSet& hidden) {
  const auto next = hidden.upper_bound(directory);
  return next != hidden.end() && is_below(*next, directory);
}

// A readable directory that holds something hidden is granted entry by entry.
void allow_around(Ruleset& ruleset, const std::string& path, std::uint64_t rights, const PathSet& hidden) {
  if (!holds_hidden(path, hidden)) return ruleset.allow(path, rights);
  ruleset.allow(path, rights & read_dir);
  for (const DirectoryEntry& entry : list_directory(path)) {
    const std::string inside = join_path(path, entry.name);
    if (entry.type != DT_LNK && !hidden.contains(inside)) allow_around(ruleset, inside, rights, hidden);
  }
}

void allow_devices(Ruleset& ruleset, const FileView& files, const PathSet& hidden) {
  for (const std::string_view name : basic_devices) ruleset.allow(cat("/dev/", name), device_rights);
  // Only masters: a rule on /dev/pts would open the user's other terminals too, so peers come from the
  // listener. In a container this is a link.
  ruleset.allow(real_path("/dev/ptmx").value_or("/dev/ptmx"), device_rights);
  // POSIX semaphores, and so Python's process pools, live here. It cannot be listed.
  const PathRule* own = files.rule_for("/dev/shm");
  const bool is_denied = own != nullptr && own->origin.layer != Layer::built_in;
  if (!holds_hidden("/dev/shm", hidden) && !is_denied && !files.has_rules_below("/dev/shm")) {
    ruleset.allow("/dev/shm", make_reg | remove_file | read_file | write_file | truncate);
  }
}

}  // namespace

const PathRule* writable_above(const FileView& files, const PathRule& rule) {
  const PathRule* above = files.rule_above(rule.path);
  while (above != nullptr && above->access != Access::write) above = files.rule_above(above->path);
  return above;
}

void allow_view(Ruleset& ruleset, const FileView& files, const Strings& withheld) {
  PathSet hidden(withheld.begin(), withheld.end());
  for (const PathRule& rule : files.rules) {
    // The host's directory behind a private one is hidden like a denied one.
    if (rule.access == Access::deny || rule.access == Access::scratch) hidden.insert(rule.path);
  }
  for (const PathRule& rule : files.rules) {
    if (rule.access == Access::write) ruleset.allow(rule.path, write_rights);
    if (rule.access == Access::read) allow_around(ruleset, rule.path, read_rights, hidden);
  }
  allow_devices(ruleset, files, hidden);
  ruleset.allow_standard_streams();
}

}  // namespace sbx::landlock
