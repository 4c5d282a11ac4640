#include "policy/sandbox/policy_paths.hpp"

#include <dirent.h>
#include <unistd.h>

#include <cerrno>
#include <map>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

constexpr std::string_view any_depth = "**";

class GlobWalk {
 public:
  explicit GlobWalk(const Strings& patterns) : matches_(patterns.size()) {
    Cursors start;
    for (std::size_t i = 0; i < patterns.size(); ++i) {
      std::vector<std::string_view>& parts = parts_.emplace_back(split(patterns[i], '/'));
      std::erase(parts, "");
      while (!parts.empty() && parts.back() == any_depth) parts.pop_back();
      if (std::ranges::any_of(parts, has_wildcard)) {
        add(start, {i, 0});
      } else {
        const Strings names(parts.begin(), parts.end());
        matches_[i].paths.push_back(unescape_glob('/' + join(names, "/")));
      }
    }
    if (!start.empty()) walk("/", start);
  }

  std::vector<GlobMatches> matches() && { return std::move(matches_); }

 private:
  // How far one pattern has been matched.
  struct Cursor {
    std::size_t pattern;
    std::size_t part;
    bool operator==(const Cursor&) const = default;
  };
  using Cursors = std::vector<Cursor>;

  std::string_view part_at(Cursor cursor) const { return parts_[cursor.pattern][cursor.part]; }

  void add(Cursors& cursors, Cursor cursor) const {
    if (contains(cursors, cursor)) return;
    cursors.push_back(cursor);
    if (part_at(cursor) == any_depth) add(cursors, {cursor.pattern, cursor.part + 1});
  }

  std::vector<DirectoryEntry> entries_to_try(const std::string& directory, const Cursors& cursors) {
    const bool must_list =
        std::ranges::any_of(cursors, [this](Cursor c) { return has_wildcard(part_at(c)); });
    if (::access(directory.c_str(), must_list ? R_OK | X_OK : X_OK) != 0 && errno == EACCES) {
      for (const Cursor cursor : cursors) matches_[cursor.pattern].unsearchable.push_back(directory);
      return {};
    }
    if (must_list) return list_directory(directory);
    std::map<std::string, unsigned char> named;
    for (const Cursor cursor : cursors) {
      const std::string name = unescape_glob(part_at(cursor));
      if (const auto status = link_status_of(join_path(directory, name))) {
        named[name] = static_cast<unsigned char>(IFTODT(status->st_mode));
      }
    }
    std::vector<DirectoryEntry> entries;
    entries.reserve(named.size());
    for (const auto& [name, type] : named) entries.push_back({name, type});
    return entries;
  }

  void visit(const std::string& directory, const DirectoryEntry& entry, const Cursors& cursors) {
    const bool is_kernel_tree = directory == "/" && (entry.name == "proc" || entry.name == "sys");
    Cursors inside;
    std::vector<std::size_t> matched;
    for (const Cursor cursor : cursors) {
      if (part_at(cursor) == any_depth) {
        if (entry.type == DT_DIR && !is_kernel_tree) add(inside, cursor);
      } else if (glob_matches(part_at(cursor), entry.name)) {
        if (cursor.part + 1 == parts_[cursor.pattern].size()) {
          matched.push_back(cursor.pattern);
        } else if (entry.type == DT_DIR || entry.type == DT_LNK) {
          add(inside, {cursor.pattern, cursor.part + 1});
        }
      }
    }
    for (const std::size_t pattern : matched)
      matches_[pattern].paths.push_back(join_path(directory, entry.name));
    std::erase_if(inside, [&matched](Cursor cursor) { return contains(matched, cursor.pattern); });
    if (!inside.empty()) walk(join_path(directory, entry.name), inside);
  }

  void walk(const std::string& directory, const Cursors& cursors) {
    for (const DirectoryEntry& entry : entries_to_try(directory, cursors)) visit(directory, entry, cursors);
  }

  std::vector<std::vector<std::string_view>> parts_;
  std::vector<GlobMatches> matches_;
};

}  // namespace

std::vector<GlobMatches> expand_globs(const Strings& patterns) { return GlobWalk(patterns).matches(); }

namespace {

struct ListedPath {
  Access access;
  const Setting<std::string>* setting;
  bool is_overlay = false;
};

std::vector<ListedPath> listed_paths(const FilesystemPolicy& policy) {
  std::vector<ListedPath> listed;
  const auto add = [&listed](const SettingList& list, Access access) {
    for (const auto& setting : list) listed.push_back({access, &setting});
  };
  add(policy.write, Access::write);
  add(policy.read, Access::read);
  for (const auto& setting : policy.overlay) listed.push_back({Access::read, &setting, true});
  add(policy.protect, Access::protect);
  add(policy.deny, Access::deny);
  return listed;
}

// The root is granted by its entries, which leaves the sandbox its own /proc, /dev and /tmp.
void grant_tree(ViewBuilder& view, const ResolvedPath& target, Access access, const Origin& origin) {
  if (target.path != "/") return view.grant(target, access, origin);
  for (const DirectoryEntry& entry : list_directory("/")) {
    if (entry.name == "proc" || entry.name == "dev" || entry.name == "tmp") continue;
    const ResolvedPath inside = view.resolve('/' + entry.name);
    if (inside.links.empty()) {
      view.grant(inside, entry.name == "sys" ? Access::read : access, origin);
    } else {
      view.add_links(inside.links);
    }
  }
}

class PolicyPaths {
 public:
  PolicyPaths(ViewBuilder& view, const FilesystemPolicy& policy, const Place& place, const HomePaths& home)
      : view_(view), policy_(policy), place_(place), home_(home) {}

  void add(const ListedPath& listed, const GlobMatches& matches) {
    const Origin& origin = listed.setting->origin;
    const bool is_grant = listed.access <= Access::write;
    for (const std::string& path : matches.paths) {
      is_grant ? grant(path, listed) : restrict(path, listed);
    }
    for (const std::string& path : is_grant ? Strings() : matches.unsearchable) {
      // Only its owner could open it up again.
      const auto status = status_of(path);
      if (status && status->st_uid == ::geteuid()) {
        view_.restrict(view_.resolve(path), listed.access, origin, ViewBuilder::Firmness::layered);
      }
    }
  }

 private:
  void grant(const std::string& path, const ListedPath& listed) {
    const Origin& origin = listed.setting->origin;
    const bool is_pattern = has_wildcard(listed.setting->value);
    const ResolvedPath target = view_.resolve(path);
    const auto refuse = [&](const std::string& problem, const std::string& cure) {
      if (!is_pattern) throw Error(cat(origin.describe(), ": ", path, ' ', problem), cure);
    };
    if (!target.found()) {
      // A policy file serves many machines; a flag was typed for this one.
      if (origin.layer != Layer::flag) return;
      return refuse(target.state == ResolvedPath::State::missing ? "does not exist" : "cannot be reached",
                    "check the spelling, or name a directory that exists");
    }
    if (is_within(target.path, "/proc")) {
      return refuse("cannot be shared", "the sandbox has its own /proc, so leave it out");
    }
    const bool was_typed = origin.layer == Layer::flag && !is_pattern && !home_.is_sensitive(target.path);
    if (leaves_workspace_by_link(target) && !was_typed) {
      return refuse(
          cat("leads through a link in the workspace to ", target.path),
          cat("a command could have made that link, so name ", target.path, " itself if you mean it"));
    }
    if (S_ISSOCK(target.mode)) view_.restrict(target, Access::deny, {}, ViewBuilder::Firmness::absolute);
    if (!listed.is_overlay) return grant_tree(view_, target, listed.access, origin);
    if (!S_ISDIR(target.mode) || target.path == "/")
      return refuse("cannot be overlaid", "name a directory below /");
    view_.grant_overlay(target, origin);
  }

  void restrict(const std::string& path, const ListedPath& listed) {
    const Origin& origin = listed.setting->origin;
    const ResolvedPath target = view_.resolve(path);
    const bool is_device =
        parent_path(target.path) == "/dev" && contains(basic_devices, base_name(target.path));
    if (target.found() && (is_device || is_within(target.path, "/proc"))) {
      throw Error(cat(origin.describe(), ": ", path, " is the sandbox's own, and takes no rules"),
                  "leave it out");
    }
    if (origin.layer == Layer::profile && listed.access == Access::deny) {
      const bool is_virtualenv = target.found() && S_ISDIR(target.mode);
      if (is_virtualenv || contains(policy_.spared_by_profile, base_name(path))) return;
    }
    view_.restrict(target, listed.access, origin, ViewBuilder::Firmness::layered);
  }

  bool leaves_workspace_by_link(const ResolvedPath& target) const {
    const auto inside = [this](const Link& link) { return is_within(link.path, place_.workspace); };
    return std::ranges::any_of(target.links, inside) && !is_within(target.path, place_.workspace);
  }

  ViewBuilder& view_;
  const FilesystemPolicy& policy_;
  const Place& place_;
  const HomePaths& home_;
};

}  // namespace

void add_policy_paths(ViewBuilder& view, const FilesystemPolicy& policy, const Place& place,
                      const Origin& workspace_origin, const HomePaths& home) {
  if (!place.workspace.empty()) {
    const Access access = policy.workspace.value == WorkspaceAccess::write ? Access::write : Access::read;
    grant_tree(view, view.resolve(place.workspace), access, workspace_origin);
  }
  const std::vector<ListedPath> listed = listed_paths(policy);
  Strings patterns;
  for (const ListedPath& one : listed) patterns.push_back(one.setting->value);
  const std::vector<GlobMatches> matches = expand_globs(patterns);
  PolicyPaths paths(view, policy, place, home);
  for (std::size_t i = 0; i < listed.size(); ++i) paths.add(listed[i], matches[i]);
}

}  // namespace sbx
