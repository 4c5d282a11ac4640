#include "policy/sandbox/policy_paths.hpp"

#include <dirent.h>
#include <unistd.h>

#include <cerrno>
#include <map>

#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "policy/sandbox/glob_walk.hpp"

namespace sbx {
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
      // Only its owner could open it up again. One that is open lies too deep.
      const auto status = status_of(path);
      if (status && (status->st_uid == ::geteuid() || ::access(path.c_str(), X_OK) == 0)) {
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
                    "check the spelling, make it first, or name a directory that exists");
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

// In .gitignore, "*.pem" would match at any depth.
bool seems_to_be_any_depth(const ListedPath& listed) {
  const std::string& written = listed.setting->origin.written;
  return listed.access >= Access::protect && !mentions(written, "/") && !mentions(written, "**") &&
         has_wildcard(listed.setting->value);
}

// What a restriction matches, however many patterns it has become.
struct Reach {
  const Origin* origin = nullptr;
  bool has_match = false;
  Strings deeper;  // what it only seems to match
};

std::optional<std::string> doubt_about(const Reach& reach) {
  const std::string& written = reach.origin->written;
  const std::string rule = cat(reach.origin->describe(), ' ', shell_quote(written));
  if (!reach.deeper.empty())
    return cat(rule, " matches only in one directory, and so not ", shell_quote(reach.deeper[0]),
               "; for any depth, write ", shell_quote("**/" + written));
  if (std::ranges::any_of(split(written, '/'),
                          [](std::string_view part) { return part != "**" && mentions(part, "**"); }))
    return cat(
        rule,
        " does not match at any depth, since ** means that only between slashes; write it as in '**/*.pem'");
  if (reach.has_match) return std::nullopt;
  if (written.starts_with('!') || mentions(written, "@(") || mentions(written, "!("))
    return cat(rule, " matches nothing, since sbx knows no ! or @(); use {a,b}, or grant the exception");
  return reach.origin->layer == Layer::flag
             ? std::optional(cat(rule, " matches nothing now; check its spelling"))
             : std::nullopt;
}

}  // namespace

void add_policy_paths(ViewBuilder& view, const FilesystemPolicy& policy, SandboxSpec& spec,
                      const Origin& workspace_origin, const HomePaths& home) {
  const Place& place = spec.place;
  if (!place.workspace.empty()) {
    const Access access = policy.workspace.value == WorkspaceAccess::write ? Access::write : Access::read;
    grant_tree(view, view.resolve(place.workspace), access, workspace_origin);
  }
  const std::vector<ListedPath> listed = listed_paths(policy);
  // For each, its own pattern and the one that it seems to be.
  Strings patterns;
  for (const ListedPath& one : listed) {
    const std::string& pattern = one.setting->value;
    // A policy file is read for every run, which must not walk the whole tree for a doubt.
    const bool is_typed = one.setting->origin.layer == Layer::flag;
    patterns.push_back(pattern);
    patterns.push_back(seems_to_be_any_depth(one) &&
                               is_within(unescape_glob(parent_path(pattern)), place.workspace)
                           ? cat(parent_path(pattern), is_typed ? "/*/**/" : "/*/", base_name(pattern))
                           : "");
  }
  const std::vector<GlobMatches> matches = expand_globs(patterns, &spec.guarded.searched);
  PolicyPaths paths(view, policy, place, home);
  std::map<std::string, Reach> reaches;
  for (std::size_t i = 0; i < listed.size(); ++i) {
    paths.add(listed[i], matches[2 * i]);
    const Origin& origin = listed[i].setting->origin;
    if (listed[i].access < Access::protect || !origin.is_request() || origin.layer == Layer::profile)
      continue;
    Reach& reach = reaches.try_emplace(cat(origin.describe(), origin.written), Reach{&origin}).first->second;
    reach.has_match =
        reach.has_match ||
        std::ranges::any_of(matches[2 * i].paths, [](const std::string& path) { return exists(path); });
    if (!patterns[2 * i + 1].empty())
      std::ranges::copy(matches[2 * i + 1].paths, std::back_inserter(reach.deeper));
  }
  for (auto& [name, reach] : reaches) {
    std::erase_if(reach.deeper, [&view](const std::string& path) { return view.is_denied(path); });
    if (std::optional<std::string> doubt = doubt_about(reach)) spec.notices.push_back(std::move(*doubt));
  }
}

void add_guarded_paths(SandboxSpec& spec, const ViewBuilder& view, const FilesystemPolicy& policy) {
  GuardedPaths& guarded = spec.guarded;
  guarded.spared_by_profile = policy.spared_by_profile;
  for (const PathRule& rule : view.absent()) {
    const bool is_writable = spec.files.is_writable(rule.path);
    // Nearly every project lacks these, which is not worth tracing every run for. They are looked for at the
    // end.
    const bool is_usual =
        rule.origin.layer == Layer::built_in &&
        contains(std::array{".sbx.toml", ".git", "commondir", "config.worktree"}, base_name(rule.path));
    const auto names_it = [&rule](const std::string& word) { return mentions(word, base_name(rule.path)); };
    if (is_usual && base_name(rule.path) == ".sbx.toml" && std::ranges::any_of(spec.argv, names_it))
      guarded.traces_writes = true;
    if (is_usual || (rule.access == Access::deny ? !spec.files.shows(rule.path) : !is_writable)) continue;
    guarded.patterns.push_back({escape_glob(rule.path), rule.access == Access::deny, rule.origin});
    guarded.traces_writes = guarded.traces_writes || is_writable;
  }
  for (const ListedPath& listed : listed_paths(policy)) {
    std::string_view pattern = listed.setting->value;
    while (base_name(pattern) == "**") pattern = parent_path(pattern);
    if (listed.access < Access::protect || !has_wildcard(pattern)) continue;
    guarded.patterns.push_back({std::string(pattern), listed.access == Access::deny, listed.setting->origin});
    while (has_wildcard(pattern)) pattern = parent_path(pattern);
    const std::string base = unescape_glob(pattern);
    guarded.traces_writes =
        guarded.traces_writes || spec.files.is_writable(base) ||
        (is_within(spec.place.workspace, base) && spec.files.is_writable(spec.place.workspace));
  }
  if (guarded.patterns.empty()) guarded.searched.clear();
}

}  // namespace sbx
