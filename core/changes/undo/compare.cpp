#include "core/changes/undo/compare.hpp"

#include <algorithm>
#include <set>

#include "core/base/error.hpp"
#include "core/changes/git/index.hpp"

namespace sbx::undo {
namespace {

constexpr std::size_t largest_index = 256 << 20;

bool is_same_node(const Entry& entry) { return entry.after.node.identity() == entry.before.node.identity(); }

// Gives the places that something has moved to.
std::set<std::string> pair_moves(Changes& changes) {
  std::multimap<box::Node::Identity, const std::string*> arrivals;
  for (const auto& [path, entry] : changes.entries) {
    if (entry.after.node && !is_same_node(entry)) arrivals.emplace(entry.after.node.identity(), &path);
  }
  std::set<std::string> targets;
  for (auto& [path, entry] : changes.entries) {
    entry.moved_to.clear();
    if (!entry.before.node || entry.content != Content::in_place || is_same_node(entry) || !entry.is_written)
      continue;
    const auto arrival = arrivals.find(entry.before.node.identity());
    if (arrival == arrivals.end()) {
      entry.content = Content::gone;
      continue;
    }
    targets.insert(entry.moved_to = *arrival->second);
    arrivals.erase(arrival);
  }
  return targets;
}

bool has_old_content(const std::string& path, const Entry& entry, const Store& store, HostTree& host) {
  const box::Node &before = entry.before.node, &after = entry.after.node;
  if (before.type() != after.type() || entry.before.link != entry.after.link) return false;
  if (!S_ISREG(before.mode) || entry.content == Content::in_place) return true;
  if (entry.content != Content::kept)
    return is_same_node(entry) && before.size == after.size && before.modified == after.modified;
  Version same_mode = entry.after;
  same_mode.node.mode = before.mode;
  return is_as_kept(entry, store, host, path, same_mode);
}

// Others' work in a repository must stay in sight, though the run has written there later.
void extend_quiet_time(Changes& changes, HostTree& host) {
  std::set<std::string> repositories;
  FileTime last = changes.quiet_until;
  for (const auto& [path, entry] : changes.entries) {
    if (entry.repository.empty()) continue;
    if (!entry.before.node && entry.after.node) repositories.insert(entry.repository);
    last = std::max(last, entry.after.node.changed);
  }
  const auto is_own = [&changes](const std::string& path) {
    const auto found = changes.entries.find(path);
    return found != changes.entries.end() && !found->second.authorship.is_shared;
  };
  if (std::ranges::none_of(repositories, [&](const std::string& one) {
        return has_been_used(host, one, changes.quiet_until, is_own);
      }))
    changes.quiet_until = last;
}

}  // namespace

Version HostTree::version_at(const std::string& path) {
  const box::Node found = node(in_tree(path));
  if (!box::can_be_copied(found)) return {};
  return {found, S_ISLNK(found.mode) ? link_target(in_tree(path)).value_or("") : ""};
}

bool has_been_used(HostTree& host, const std::string& repository, FileTime time,
                   const std::function<bool(const std::string&)>& is_own) try {
  bool is_used = false;
  if (!host.node(in_tree(repository)).is_directory()) return false;
  host.walk(in_tree(repository), [&](const std::string& path, const box::Node& node) {
    is_used = is_used || (!node.is_directory() && node.changed > time && !is_own('/' + path));
    return !is_used && base_name(path) != "objects";
  });
  return is_used;
} catch (const Error&) {
  return true;
}

void compare_with_host(Changes& changes, const Store& store, Folding folding,
                       std::optional<FileTime> deadline) {
  HostTree host;
  for (auto& [path, entry] : changes.entries) {
    entry.after = host.version_at(path);
    const box::Node& now = entry.after.node;
    const bool is_late = deadline && !entry.authorship.is_settled && now.changed > *deadline;
    entry.authorship = {.is_shared =
                            entry.authorship.includes_host(path) || (is_late && !now.is_directory())};
    entry.repository = folding.repository_of(path, is_directory_entry(entry));
  }
  extend_quiet_time(changes, host);
  std::erase_if(changes.entries, [](const auto& one) { return one.second.is_idle; });
  const std::set<std::string> targets = pair_moves(changes);
  for (auto next = changes.entries.begin(); next != changes.entries.end();) {
    auto& [path, entry] = *next;
    const bool is_part_of_move = !entry.moved_to.empty() || targets.contains(path);
    const bool is_hosts = entry.before.node && !entry.is_written && !is_same_node(entry);
    const bool is_same = !is_part_of_move && !is_hosts && has_old_content(path, entry, store, host);
    if (is_same) {
      entry.content = Content::in_place;
      entry.before.node.inode = entry.after.node.inode;
      entry.before.node.born = entry.after.node.born;
    }
    const bool stays =
        is_part_of_move || (!is_hosts && (!is_same || entry.before.node.mode != entry.after.node.mode));
    next = stays ? std::next(next) : changes.entries.erase(next);
  }
  folding.fold(changes);
}

bool is_as_left(const Entry& entry, const Store& store, HostTree& host, const std::string& path,
                const Version& now) {
  const box::Node& left = entry.after.node;
  if (now.node.mode != left.mode || now.link != entry.after.link) return false;
  if (!S_ISREG(left.mode) || (now.node.identity() == left.identity() && now.node.changed == left.changed &&
                              now.node.size == left.size))
    return true;
  const std::optional<std::string> packed = store.packed(entry);
  if (!packed) return now.node.size == left.size && now.node.modified == left.modified;
  return is_git_index(path, entry)
             ? git::staged_in(*packed) ==
                   git::staged_in(host.content(in_tree(path), largest_index).value_or(""))
             : host.content(in_tree(path), packed->size()) == packed;
}

bool is_as_kept(const Entry& entry, const Store& store, HostTree& host, const std::string& path,
                const Version& now) {
  const box::Node& found = entry.before.node;
  if (now.node.mode != found.mode || now.link != entry.before.link) return false;
  if (!S_ISREG(found.mode)) return true;
  if (entry.content != Content::kept) return false;
  if (is_git_index(path, entry))
    return git::staged_in(store.kept_content(entry, largest_index).value_or("")) ==
           git::staged_in(host.content(in_tree(path), largest_index).value_or(""));
  if (now.node.size != found.size) return false;
  if (entry.kept_at < 0)
    return box::have_same_bytes(store.open_kept(entry), host.open_to_read(in_tree(path)));
  const std::optional<std::string> content = host.content(in_tree(path), found.size);
  return content && content == store.kept_content(entry, found.size);
}

}  // namespace sbx::undo
