#include "core/changes/undo/listing.hpp"

#include <algorithm>
#include <set>

#include "core/changes/box/patch.hpp"

namespace sbx::undo {
namespace {

std::set<std::string_view> targets_of_moves(const Changes& changes) {
  std::set<std::string_view> targets;
  for (const auto& [path, entry] : changes.entries) {
    if (!entry.moved_to.empty()) targets.insert(entry.moved_to);
  }
  return targets;
}

bool is_summed_up(const Entry& entry, const Strings& paths) {
  return !entry.folded_into.empty() && std::ranges::none_of(paths, [&entry](const std::string& path) {
    return is_within(path, entry.folded_into);
  });
}

bool follows_its_directory(const Changes& changes, const std::string& path, const Entry& entry) {
  const auto parent = changes.entries.find(parent_path(path));
  return parent != changes.entries.end() &&
         entry.moved_to == join_path(parent->second.moved_to, base_name(path));
}

void add_to_sum(FileChange& sum, const FileChange& one) {
  if (sum.count == 0) sum = {.path = sum.path, .change = one.change, .exec = one.exec, .is_directory = true};
  if (sum.change != one.change || one.change == "renamed") sum.change = "modified";
  sum.count += std::max<std::int64_t>(one.count, 1);
  sum.is_lost = sum.is_lost || one.is_lost;
}

std::vector<FileChange> with_sums(std::vector<FileChange> list,
                                  const std::map<std::string, FileChange>& sums) {
  for (const auto& [path, sum] : sums) list.emplace_back(sum).path = path;
  std::ranges::stable_sort(list, TreeOrder(), &FileChange::path);
  return list;
}

}  // namespace

std::string shown_path(const std::string& path, const std::string& workspace) {
  return workspace.empty() || !is_within(path, workspace) ? path
         : path == workspace                              ? "."
                                                          : std::string(relative_to(path, workspace));
}

std::vector<FileChange> list_changes(const Changes& changes, const Strings& paths) {
  const std::set<std::string_view> targets = targets_of_moves(changes);
  std::vector<FileChange> list;
  std::map<std::string, FileChange> sums;
  const auto add = [&](FileChange change, const Entry& entry) {
    if (!is_chosen(change.path, paths) && (change.from.empty() || !is_chosen(change.from, paths))) return;
    change.exec = entry.exec;
    is_summed_up(entry, paths) ? add_to_sum(sums[entry.folded_into], change)
                               : list.push_back(std::move(change));
  };
  for (const auto& [path, entry] : changes.entries) {
    const box::Node &before = entry.before.node, &after = entry.after.node;
    if (const auto target = changes.entries.find(entry.moved_to); target != changes.entries.end()) {
      const auto is_named = [&, &from = path](const std::string& one) {
        return one == from || one == target->first;
      };
      if (!follows_its_directory(changes, path, entry) || std::ranges::any_of(paths, is_named))
        add({.path = target->first, .change = "renamed", .from = path, .is_directory = before.is_directory()},
            entry);
      if (target->second.after.node.mode != before.mode)
        add({.path = target->first, .change = "mode", .is_directory = before.is_directory()}, target->second);
    }
    const bool has_old = before && entry.moved_to.empty(), has_new = after && !targets.contains(path);
    if (!has_old && !has_new) continue;
    const bool is_same = entry.content == Content::in_place && before.type() == after.type();
    add({.path = path,
         .change = !has_old   ? "created"
                   : !has_new ? "deleted"
                   : is_same  ? "mode"
                              : "modified",
         .is_directory = (has_new ? after : before).is_directory(),
         .is_lost = entry.is_lost()},
        entry);
  }
  return with_sums(std::move(list), sums);
}

void sum_up(std::vector<FileChange>& list, std::size_t most) {
  const auto depth_of = [](const FileChange& one) { return std::ranges::count(one.path, '/'); };
  while (list.size() > most) {
    const auto deepest = depth_of(std::ranges::max(list, {}, depth_of));
    std::vector<FileChange> rest;
    std::map<std::string, FileChange> sums;
    for (FileChange& one : list)
      depth_of(one) == deepest ? add_to_sum(sums[std::string(parent_path(one.path))], one)
                               : rest.push_back(std::move(one));
    list = with_sums(std::move(rest), sums);
  }
}

Strings write_patch(const Recording& recording, const Strings& paths, const std::string& workspace,
                    const std::function<void(const std::string&, const std::string&)>& sink) {
  const auto& [store, changes, is_locked] = recording;
  const std::set<std::string_view> targets = targets_of_moves(changes);
  const auto is_named = [&paths](const std::string& path) {
    return !path.empty() && is_within_any(path, paths);
  };
  const auto name_of = [&workspace](const std::string& path) {
    const std::string name = shown_path(path, workspace);
    return name.starts_with('/') ? in_tree(name) : name;
  };
  HostTree host;
  Strings missing;
  for (const auto& [path, entry] : changes.entries) {
    if ((!is_chosen(path, paths) && !is_named(entry.moved_to)) || is_summed_up(entry, paths)) continue;
    if (!entry.repository.empty() &&
        std::ranges::none_of(
            paths, [&own = entry.repository](const std::string& one) { return is_within(one, own); }))
      continue;
    if (const auto target = changes.entries.find(entry.moved_to); target != changes.entries.end())
      sink(path, box::patch_for_rename(name_of(path), entry.before.node, name_of(target->first),
                                       target->second.after.node));
    box::PatchSide old_side{entry.moved_to.empty() ? entry.before.node : box::Node(), entry.before.link};
    box::PatchSide new_side{targets.contains(path) ? box::Node() : entry.after.node, entry.after.link};
    const bool is_mode_only = old_side.node && new_side.node && entry.content == Content::in_place;
    if (S_ISREG(old_side.node.mode) && !is_mode_only)
      old_side.content = store.kept_content(entry, box::largest_patched);
    if (S_ISREG(new_side.node.mode) && !is_mode_only) new_side.content = store.packed(entry);
    if (!new_side.content && is_as_left(entry, store, host, path, host.version_at(path)))
      new_side.content = host.content(in_tree(path), box::largest_patched);
    const auto is_missing = [](const box::PatchSide& side) {
      return !side.content && std::cmp_less_equal(side.node.size, box::largest_patched);
    };
    is_missing(old_side) || is_missing(new_side)
        ? missing.push_back(path)
        : sink(path, box::patch_for(name_of(path), old_side, new_side));
  }
  return missing;
}

}  // namespace sbx::undo
