#include "policy/sandbox/policy_paths.hpp"

#include <unistd.h>

#include "core/base/error.hpp"
#include "core/base/glob.hpp"
#include "core/sys/files.hpp"
#include "policy/sandbox/glob_walk.hpp"

namespace sbx {
namespace {

struct ListedPath {
  Access access;
  const Setting<std::string>* setting;
};

std::vector<ListedPath> listed_paths(const FilesystemPolicy& policy) {
  std::vector<ListedPath> listed;
  const auto add = [&listed](const SettingList& list, Access access) {
    for (const auto& setting : list) listed.push_back({access, &setting});
  };
  add(policy.write, Access::write);
  add(policy.read, Access::read);
  add(policy.protect, Access::protect);
  add(policy.deny, Access::deny);
  return listed;
}

// The root is granted by its entries, which leaves the sandbox its own /proc, /dev and /tmp.
void grant_tree(ViewBuilder& view, const ResolvedPath& target, Access access, const Origin& origin) {
  if (target.path != "/") return view.grant(target, access, origin);
  for (const DirectoryEntry& entry : list_directory("/")) {
    if (entry.name == "proc" || entry.name == "dev" || entry.name == "tmp") continue;
    const ResolvedPath inside = resolve('/' + entry.name);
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
        view_.restrict(resolve(path), listed.access, origin, ViewBuilder::Firmness::layered);
      }
    }
  }

 private:
  void grant(const std::string& path, const ListedPath& listed) {
    const Origin& origin = listed.setting->origin;
    const bool is_pattern = has_wildcard(listed.setting->value);
    const ResolvedPath target = resolve(path);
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
    grant_tree(view_, target, listed.access, origin);
  }

  void restrict(const std::string& path, const ListedPath& listed) {
    const Origin& origin = listed.setting->origin;
    const ResolvedPath target = resolve(path);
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
    grant_tree(view, resolve(place.workspace), access, workspace_origin);
  }
  const std::vector<ListedPath> listed = listed_paths(policy);
  Strings patterns;
  for (const ListedPath& one : listed) patterns.push_back(one.setting->value);
  const std::vector<GlobMatches> matches = expand_globs(patterns);
  PolicyPaths paths(view, policy, place, home);
  for (std::size_t i = 0; i < listed.size(); ++i) paths.add(listed[i], matches[i]);
}

}  // namespace sbx
