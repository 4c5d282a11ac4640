#include "backends/common/private_directories.hpp"

#include <fcntl.h>

#include "core/base/digest.hpp"
#include "core/sys/beneath.hpp"

namespace sbx {

PrivateDirectories::PrivateDirectories(const SandboxSpec& spec, const LinkedHome& home)
    : spec_(spec), home_(home) {
  for (const PathRule& rule : spec.files.rules) {
    const std::string& path = rule.path;
    if (rule.overlay == Overlay::kept) {
      caches_[path] = join_path(home.path(), is_below(path, spec.home.path)
                                                 ? relative_to(path, spec.home.path)
                                                 : ".cache/sbx-" + sha256_hex(path).substr(0, 16));
    }
    if (rule.access != Access::scratch) continue;
    // Programs map what is there, and expect it to be memory.
    if (path == "/dev/shm" && real_path(path) == path && ::access(path.c_str(), W_OK) == 0)
      shared_memory_ = cat(path, '/', base_name(home.scratch()), "-memory");
    directories_[path] = path == spec.home.path ? home.path()
                         : path == "/dev/shm" && !shared_memory_.empty()
                             ? shared_memory_
                             : join_path(home.scratch(), replace_all(path.substr(1), "/", "-"));
  }
}

BrokerPlan PrivateDirectories::plan() const {
  BrokerPlan plan{.files = spec_.files,
                  .private_directories = directories_,
                  .caches = caches_,
                  .scratch = home_.scratch()};
  const auto show = [&plan](const std::string& path, Access access) {
    const PathRule* rule = plan.files.rule_for(path);
    if (rule == nullptr || rule->path != path) plan.files.show({path, access});
  };
  show(home_.scratch(), Access::read);
  for (const std::string& directory : {home_.path(), temp_dir()}) show(directory, Access::write);
  for (const auto& [shown, directory] : directories_) show(directory, Access::write);
  std::ranges::copy(spec_.gateway.files, std::back_inserter(plan.files.stand_ins));
  std::ranges::copy(spec_.gateway.links, std::back_inserter(plan.files.links));
  return plan;
}

// Empty unless SHOWN is private.
std::string PrivateDirectories::hosts_path_for(const std::string& shown) const {
  const PathRule* rule = spec_.files.rule_for(shown);
  const auto directory = rule == nullptr ? directories_.end() : directories_.find(rule->path);
  return directory == directories_.end() ? "" : directory->second + shown.substr(rule->path.size());
}

WatchList PrivateDirectories::watch_list() const {
  WatchList list{.home = home_.path()};
  for (const std::string& path : spec_.watched.paths) list.paths.push_back(hosts_path_for(path));
  for (const std::string& path : spec_.watched.skipped) list.skipped.push_back(hosts_path_for(path));
  for (const auto& [cache, copies] : caches_) list.skipped.push_back(copies);
  std::erase(list.paths, "");
  return list;
}

void PrivateDirectories::name_as_shown(Strings& paths) const {
  for (std::string& path : paths) {
    const auto around =
        std::ranges::find_if(directories_, [&path](const auto& one) { return is_within(path, one.second); });
    if (around != directories_.end()) path.replace(0, around->second.size(), around->first);
  }
  // The broker makes the directories that lead to the host's.
  std::erase_if(paths, [this](const std::string& path) { return spec_.files.has_rules_below(path); });
}

void PrivateDirectories::make() const {
  for (const auto& [shown, directory] : directories_) {
    if (directory != shared_memory_) {
      make_directories(directory);
    } else if (::mkdir(directory.c_str(), 0700) != 0) {
      throw system_error(cat("make ", directory), errno);
    }
  }
  const Fd home = caches_.empty() ? Fd() : open_without_links(AT_FDCWD, home_.path());
  for (const auto& [cache, copies] : caches_) place_directory(home.get(), relative_to(copies, home_.path()));
  // An earlier run may have copied what is denied now.
  for (const PathRule& rule : spec_.files.rules) {
    const PathRule* cache = rule.access == Access::deny ? spec_.files.rule_above(rule.path) : nullptr;
    if (cache == nullptr || !caches_.contains(cache->path)) continue;
    const std::string copy = caches_.at(cache->path) + rule.path.substr(cache->path.size());
    remove_tree_at(open_without_links(AT_FDCWD, std::string(parent_path(copy))).get(),
                   std::string(base_name(copy)));
  }
}

void PrivateDirectories::remove() const {
  const std::string list = join_path(home_.scratch(), placed_links_directory);
  for (const DirectoryEntry& entry : list_directory(list)) {
    const std::string link = read_link(join_path(list, entry.name)).value_or("");
    // A command that may write the host's TMPDIR could have made that entry.
    if (const std::string target = hosts_path_for(link); !target.empty() && read_link(link) == target)
      ::unlink(link.c_str());
  }
  if (!shared_memory_.empty()) remove_tree(shared_memory_);
}

}  // namespace sbx
