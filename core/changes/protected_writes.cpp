#include "core/changes/protected_writes.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <algorithm>
#include <limits>

#include "core/base/digest.hpp"
#include "core/base/escape.hpp"
#include "core/changes/box/tree.hpp"
#include "core/sys/beneath.hpp"

namespace sbx {
namespace {

constexpr std::size_t largest_file = 16 << 20, most_files = 10'000;

// A new repository is reported as one. Git runs nothing because of the other two, and moves them for good
// reasons.
bool is_only_reported(std::string_view root) {
  const auto status = base_name(root) == ".git" ? link_status_of(std::string(root)) : std::nullopt;
  return (base_name(root) == ".git" && (!status || S_ISDIR(status->st_mode))) || base_name(root) == "HEAD" ||
         base_name(root) == "index";
}

}  // namespace

ProtectedWrites::ProtectedWrites(const SandboxSpec& spec, bool mounts_hold)
    : spec_(spec), open_(spec.files.absent_protected.begin(), spec.files.absent_protected.end()) {
  for (const PathRule& rule : spec.files.rules) {
    if (!mounts_hold && rule.access == Access::protect) open_.insert(rule.path);
  }
  // Only native holds a link in place.
  for (const PathRule& pin : spec.files.pinned) {
    if (!mounts_hold && !pin.is_directory && pin.access == Access::protect) open_.insert(pin.path);
  }
}

void ProtectedWrites::set_open(const std::string& path, bool is_open) {
  (is_open ? open_ : covered_).insert(path);
  (is_open ? covered_ : open_).erase(path);
}

std::optional<std::string> ProtectedWrites::open_root_of(const std::string& path) const {
  const PathRule* rule = spec_.files.rule_for(path);
  std::optional<std::string> root;
  // A deeper grant lifts what is above it.
  for (std::string_view at = path; rule != nullptr && at.size() >= rule->path.size() && at != "/";
       at = parent_path(at)) {
    if (covered_.contains(at)) return std::nullopt;
    const auto protects = [at](const GuardedPaths::Pattern& pattern) {
      return !pattern.denies && has_wildcard(pattern.text) && pattern_covers(pattern.text, at);
    };
    if (open_.contains(at) || (rule->access == Access::write && at != rule->path &&
                               std::ranges::any_of(spec_.guarded.patterns, protects)))
      root = at;
  }
  return root;
}

void ProtectedWrites::capture(const std::string& path, Versions& versions) {
  const Fd node = open_without_links(AT_FDCWD, path);
  struct stat status {};
  if (!node || ::fstat(node.get(), &status) != 0) return void(versions.try_emplace(path));
  const bool is_directory = S_ISDIR(status.st_mode);
  const bool is_whole =
      is_directory && versions.size() < most_files && ::access(path.c_str(), R_OK | X_OK) == 0;
  versions.try_emplace(path,
                       Version{status.st_mode, is_whole                  ? ""
                                               : S_ISLNK(status.st_mode) ? read_link(path)
                                                                         : read_file(path, largest_file)});
  for (const DirectoryEntry& entry : is_whole ? list_directory(path) : std::vector<DirectoryEntry>())
    capture(join_path(path, entry.name), versions);
}

void ProtectedWrites::touch(const std::string& path, const std::string& root, bool is_whole) {
  for (std::string_view at = path; at.size() >= root.size(); at = parent_path(at)) {
    const auto known = touched_.find(at);
    if (known == touched_.end()) continue;
    known->second.is_whole = known->second.is_whole || is_whole;
    return;
  }
  if (is_only_reported(root)) return;
  Versions versions;
  capture(path, versions);
  for (const auto& [name, version] : versions) {
    const auto status = link_status_of(name);
    if (status && file_time(status->st_ctim) < started_) first_seen_unchanged_.insert(name);
  }
  before_.merge(versions);
  touched_[path] = {root, is_whole};
}

// A mount goes when the host removes what it covers.
void ProtectedWrites::open_vanished(const std::string& path) {
  const auto check = [&](const std::string& guarded) {
    if ((is_within(path, guarded) || is_below(guarded, path)) && !exists(guarded)) set_open(guarded, true);
  };
  for (const PathRule& rule : spec_.files.rules) {
    if (rule.access == Access::protect) check(rule.path);
  }
  for (const std::string& covered : Strings(covered_.begin(), covered_.end())) check(covered);
}

void ProtectedWrites::note_path(const std::string& path, const FileWrite& write) {
  open_vanished(path);
  const bool brings_tree = write.is_rename() && (is_directory(write.source) || is_directory(write.path));
  if (const auto root = open_root_of(path);
      root && (write.kind != FileWrite::Kind::create || !exists(path))) {
    // Beyond that many, the whole of it is suspect.
    const bool is_named = named_.size() < most_files;
    touch(is_named ? path : *root, *root, brings_tree || !is_named);
    if (is_named) settler_.note(path, named_[path], write.thread);
  }
  // What is moved or linked there brings its content along.
  if (!write.is_rename() && write.kind != FileWrite::Kind::create && write.kind != FileWrite::Kind::link)
    return;
  for (auto below = open_.upper_bound(path); below != open_.end() && is_below(*below, path); ++below) {
    if (write.is_rename() || !exists(path)) touch(*below, *below, brings_tree);
  }
}

void ProtectedWrites::note(const FileWrite& write) {
  if (write.kind == FileWrite::Kind::unknown) return suspect_all();
  if (!write.source.empty()) note_path(write.source, write);
  note_path(write.path, write);
}

bool ProtectedWrites::is_hosts(const std::string& path, const Touch& touched) const {
  if (const auto named = named_.find(path); named != named_.end()) return named->second.includes_host(path);
  return !touched.is_whole;
}

void ProtectedWrites::suspect_all() {
  if (std::exchange(suspects_all_, true)) return;
  for (const std::string& root : open_) touch(root, root, true);
}

void ProtectedWrites::suspect_made(const std::string& path) {
  if (is_only_reported(path) || !open_.contains(path)) return;
  before_.try_emplace(path);
  touched_.try_emplace(path, Touch{path, true});
}

bool ProtectedWrites::is_suspect(std::string_view path) const {
  return std::ranges::any_of(touched_, [path](const auto& one) { return is_within(path, one.first); });
}

bool ProtectedWrites::is_left_alike(const std::string& path) const {
  if (!first_seen_unchanged_.contains(path)) return false;
  Versions now;
  capture(path, now);
  return now.at(path).content && now.at(path) == before_.at(path);
}

// The topmost paths that differ.
Strings ProtectedWrites::changes_at(const std::string& path, const Touch& touched) {
  // The way there had no link when the run began.
  if (const ResolvedPath way = resolve(parent_path(touched.root));
      !way.links.empty() && exists(touched.root)) {
    before_.try_emplace(way.links[0].path);
    return before_.at(path).mode == 0 ? Strings{way.links[0].path} : Strings();
  }
  // All of it is gone, as after `git worktree remove`.
  if (!is_directory(std::string(parent_path(touched.root)))) return {};
  Versions now;
  capture(path, now);
  for (auto old = before_.find(path); old != before_.end() && is_within(old->first, path); ++old)
    now.try_emplace(old->first);
  Strings changed;
  for (const auto& [name, version] : now) {
    Version& old = before_[name];
    const auto holds_hosts_file = [&, &directory = name](const auto& one) {
      return is_within(one.first, directory) && !S_ISDIR(one.second.mode) && is_hosts(one.first, touched);
    };
    // What could not be kept cannot be put back.
    if ((!changed.empty() && is_within(name, changed.back())) || old == version ||
        (old.mode != 0 && !old.content) || (S_ISDIR(old.mode) && S_ISDIR(version.mode) && version.content) ||
        is_hosts(name, touched) || (S_ISDIR(version.mode) && std::ranges::any_of(now, holds_hosts_file)))
      continue;
    const bool is_git_config = base_name(name) == "config.worktree" ||
                               std::ranges::count(spec_.files.git_configs, name, &GitConfig::path) > 0;
    if (is_git_config && S_ISREG(version.mode) && version.content) {
      const std::string text = old.content.value_or("");
      git::Merge merge = git::merge_plain_changes(text, *version.content, text, true);
      if (merge.dropped.empty()) continue;
      dropped_keys_[name] = std::move(merge.dropped);
      if (old.mode != 0) old.content = std::move(merge.text);
    }
    changed.push_back(name);
  }
  return changed;
}

FileAlert ProtectedWrites::restore(const std::string& root, const Strings& changed) {
  const std::string shelf = ".sbx-aside-" + random_hex(3), aside = join_path(shelf, base_name(root));
  box::Tree tree(std::string(parent_path(root)), true);
  const Fd top = tree.directory("", true);
  bool has_aside = false;
  for (const std::string& path : changed) {
    const std::string inside(relative_to(path, tree.root())), kept = aside + path.substr(root.size());
    if (tree.node(inside)) {
      const Fd from = tree.directory(box::parent_in_tree(inside), true);
      const Fd to = place_directory(top.get(), parent_path(kept));
      // Or the next `git add -A` would commit it.
      place_file(top.get(), shelf + "/.gitignore", "*\n");
      for (std::string way = shelf + "/.gitignore"; !way.empty(); way = box::parent_in_tree(way))
        box::hand_over(top.get(), way);
      if (::renameat(from.get(), std::string(base_name(inside)).c_str(), to.get(),
                     std::string(base_name(kept)).c_str()) != 0)
        throw system_error(cat("move ", shell_quote(path), " aside"), errno);
      has_aside = true;
    }
    for (auto old = before_.find(path); old != before_.end() && is_within(old->first, path); ++old) {
      const auto& [mode, content] = old->second;
      const std::string place(relative_to(old->first, tree.root()));
      if (mode == 0 || !content) continue;
      if (S_ISLNK(mode)) place_link(top.get(), place, *content);
      if (S_ISREG(mode)) place_file(top.get(), place, *content);
      if (S_ISDIR(mode)) place_directory(top.get(), place);
      if (!S_ISLNK(mode) && ::fchmodat(top.get(), place.c_str(), mode & 07777, 0) != 0)
        throw system_error(cat("put back the mode of ", shell_quote(old->first)), errno);
      box::hand_over(tree.directory(box::parent_in_tree(place)).get(), std::string(base_name(place)));
    }
  }
  const bool is_new = before_[changed[0]].mode == 0;
  const Strings& keys = dropped_keys_[root];
  const std::string accept = has_aside ? cat("; if you trust its version, ",
                                             shell_join({"cp", "-aT", join_path(tree.root(), aside), root}))
                                       : "";
  return {is_new ? "protected-path-moved-aside" : "protected-path-put-back", root, keys,
          cat("the command ", is_new ? "made" : "changed", keys.empty() ? "" : cat(' ', some_of(keys), " in"),
              " the protected ", shell_quote(changed.size() == 1 ? changed[0] : root), ", so sbx ",
              is_new ? "moved that aside" : "put that back", " (--write ", shell_quote(root), " allows it)",
              accept)};
}

std::vector<FileAlert> ProtectedWrites::put_back() {
  std::map<std::string, Strings> by_root;
  std::string_view outer;
  for (const auto& [path, touched] : touched_) {
    if (is_within(path, outer)) continue;
    outer = path;
    for (const std::string& changed : changes_at(path, touched)) {
      Strings& list = by_root[is_within(changed, touched.root) ? touched.root : changed];
      if (!contains(list, changed)) list.push_back(changed);
    }
  }
  std::vector<FileAlert> alerts;
  for (const auto& [root, changed] : by_root) {
    try {
      alerts.push_back(restore(root, changed));
    } catch (const Error& failure) {
      alerts.push_back({"protected-path-changed",
                        root,
                        {},
                        cat("the command changed the protected ", shell_quote(root), ", and sbx ",
                            failure.what(), "; look at it before anything outside uses it")});
    }
  }
  return alerts;
}

}  // namespace sbx
