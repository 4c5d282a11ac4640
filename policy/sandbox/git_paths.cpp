#include "policy/sandbox/git_paths.hpp"

#include <dirent.h>
#include <unistd.h>

#include <set>

#include "core/changes/git/config.hpp"
#include "core/sys/files.hpp"
#include "policy/sandbox/settings.hpp"
#include "policy/settings/clean_settings.hpp"

namespace sbx {
namespace {

constexpr std::string_view hook_names[] = {
    "applypatch-msg",    "commit-msg",  "post-applypatch",    "post-checkout",
    "post-commit",       "post-merge",  "post-rewrite",       "post-index-change",
    "pre-applypatch",    "pre-auto-gc", "pre-commit",         "pre-merge-commit",
    "pre-push",          "pre-rebase",  "prepare-commit-msg", "reference-transaction",
    "sendemail-validate"};
constexpr std::string_view hook_runners =
    "git commit,git merge,git pull,git push,git rebase,git am,git checkout,git switch,git branch,git tag,git "
    "reset,git fetch";
// Any other file in this format would have none of them.
constexpr std::string_view own_sections[] = {
    "alias", "author", "blame",  "branch",  "color",     "commit", "committer", "core", "diff",
    "fetch", "filter", "format", "include", "includeif", "init",   "lfs",       "log",  "merge",
    "pull",  "push",   "rebase", "remote",  "rerere",    "status", "tag",       "url",  "user"};

// A setting that names a file for git to read.
bool names_input(const git::ConfigEntry& entry) {
  return entry.value &&
         contains(std::array{"core.excludesfile", "core.attributesfile", "commit.template",
                             "blame.ignorerevsfile", "diff.orderfile", "mailmap.file", "init.templatedir",
                             "gpg.ssh.allowedsignersfile", "gpg.ssh.revocationfile"},
                  entry.key());
}

bool orders_signing(const git::ConfigEntry& entry) {
  return entry.name == "gpgsign" || entry.is("tag", "forcesignannotated");
}

constexpr std::pair<const char*, const char*> signed_objects[] = {
    {"commit", "git commit,git merge,git rebase,git cherry-pick,git revert,git am"},
    {"tag", "git tag -a,git tag -m,git tag -am,git tag -F"}};

class GitPaths {
 public:
  GitPaths(const Extras& extras, SandboxSpec& spec, bool may_sign, bool may_overlay)
      : extras_(extras),
        view_(extras.view),
        spec_(spec),
        place_(spec.place),
        home_(extras.home),
        redactor_(spec.host_environment, {}),
        may_sign_(may_sign),
        may_overlay_(may_overlay) {}

  std::vector<GitInput> inputs;
  // Whether the last setting says to sign them.
  std::map<std::string, bool> signs;

  void protect(const std::string& path) { protect(view_.resolve(path)); }

  // SOURCE is read, and shown at SHOWN_AT. The files that it includes are shown at their own paths.
  void add_settings(const std::string& source, const std::string& shown_at,
                    const std::string& variable = {}) {
    const ResolvedPath file = view_.resolve(source);
    if (file.found() || !file.links.empty()) protect(file);
    if (!file.found() || !seen_.insert(file.path).second) return;
    const git::Config config = git::read_config(file.path);
    git::Config clean = without_credentials(config, file.path);
    if (!may_sign_) std::erase_if(clean, orders_signing);
    const bool had_credentials = clean != config;
    for (git::ConfigEntry& entry : clean) follow_setting(entry, parent_path(source));

    const ResolvedPath place = view_.resolve(shown_at);
    const bool is_system_file = !variable.empty();
    if (is_system_file || view_.grants_any(shown_at)) {
      if (had_credentials && place.found())
        view_.offer_stand_in({.path = place.path,
                              .content = git::format_config(clean),
                              .variable = variable,
                              .hides_secrets = true});
    } else {
      view_.offer_stand_in({.path = shown_at, .content = git::format_config(clean), .is_writable = true});
    }
  }

  // A CI job checks its repositories out side by side, each with the job's token.
  void hide_tokens_of_clones() {
    for (const DirectoryEntry& entry : list_directory(place_.workspace)) {
      const std::string path = cat(place_.workspace, '/', entry.name, "/.git/config");
      const git::Config config = entry.type == DT_DIR ? git::read_config(path) : git::Config();
      if (config.empty() || !view_.resolve(path).links.empty()) continue;
      if (const git::Config clean = without_credentials(config, path); clean != config)
        view_.offer_stand_in({.path = path, .content = git::format_config(clean), .hides_secrets = true});
    }
  }

  void protect_repository(const git::Repository& repository) {
    if (base_name(repository.common_dir) == ".git") main_work_tree_ = parent_path(repository.common_dir);
    protect_git_dir(repository.common_dir, place_.workspace);
    note_borrowed_objects(join_path(repository.common_dir, "objects"));
    for (const std::string& linked : directories_in(join_path(repository.common_dir, "worktrees"))) {
      for (const char* name : {"commondir", "gitdir", "config.worktree"}) protect(join_path(linked, name));
      protect_submodules(join_path(linked, "modules"));
      if (linked != repository.git_dir) keep_other_worktree(linked);
    }
    if (repository.git_dir != repository.common_dir) {
      for (const char* name : {"HEAD", "index", "modules"}) {
        protect_if_present(join_path(repository.common_dir, name));
      }
      protect_repository_config(join_path(repository.git_dir, "config.worktree"), place_.workspace, true);
    }
  }

 private:
  void protect(const ResolvedPath& target) {
    view_.restrict(target, Access::protect, {}, ViewBuilder::Firmness::liftable);
  }

  git::Config without_credentials(const git::Config& config, const std::string& path) {
    for (const git::ConfigEntry& entry : config) {
      if (orders_signing(entry))
        signs[entry.section] =
            !contains(std::array{"false", "no", "off", "0", ""}, to_lower(entry.value.value_or("true")));
    }
    SettingsCleaner cleaner(redactor_);
    git::Config clean = cleaner.clean(config);
    if (!cleaner.spoiled().empty())
      spec_.caveats.push_back({"git", notice_of_spoiled(cleaner.spoiled(), path)});
    return clean;
  }

  void protect_if_present(const std::string& path) {
    if (exists(path)) protect(path);
  }

  // What cannot be listed is protected whole: an earlier command may have locked it to hide its content.
  std::vector<DirectoryEntry> entries_in(const std::string& path) {
    if (::access(path.c_str(), R_OK | X_OK) == 0) return list_directory(path);
    if (errno == EACCES) protect(path);
    return {};
  }

  Strings directories_in(const std::string& path) {
    Strings directories;
    for (const DirectoryEntry& entry : entries_in(path)) {
      if (entry.type == DT_DIR) directories.push_back(join_path(path, entry.name));
    }
    return directories;
  }

  // Git prunes the records of a worktree whose .git it cannot find. One that it could read would make all its
  // files look deleted.
  void keep_other_worktree(const std::string& records) {
    const std::string dot_git =
        absolute_path(trim(read_file(join_path(records, "gitdir")).value_or("")), records);
    if (base_name(dot_git) != ".git" || view_.grants_write(dot_git) ||
        git::git_dir_behind(dot_git) != records)
      return;
    for (const char* name : {"HEAD", "index"}) protect_if_present(join_path(records, name));
    if (!view_.covers(dot_git)) view_.offer_stand_in({dot_git, "hidden by sbx\n"});
  }

  // Another project's whole history is too much to show on the word of a file that commands can write.
  void note_borrowed_objects(const std::string& objects) {
    const std::string list = read_file(join_path(objects, "info/alternates")).value_or("");
    for (const std::string_view line : split(list, '\n')) {
      if (!line.empty()) inputs.push_back({absolute_path(line, objects), "borrowed objects", "git"});
    }
  }

  void show_hook(const std::string& path, bool is_users_own) {
    ResolvedPath file = view_.resolve(path);
    if (!S_ISREG(file.mode) || ::access(file.path.c_str(), X_OK) != 0) return;
    inputs.push_back({file.path, "hook", hook_runners});
    const std::string_view name = base_name(file.path);
    const bool is_plainly_hook =
        (contains(hook_names, base_name(path)) && name.substr(0, name.find('.')) == base_name(path)) ||
        (!main_work_tree_.empty() && is_below(file.path, main_work_tree_));
    std::erase_if(file.links, [this](const Link& link) { return view_.grants_write(link.path); });
    if (is_users_own || is_plainly_hook) extras_.offer(file);
  }

  void show_include(const std::string& path, const ResolvedPath& file, git::Config clean) {
    const bool has_settings = !clean.empty();
    std::erase_if(clean,
                  [](const git::ConfigEntry& entry) { return !contains(own_sections, entry.section); });
    if (!clean.empty() && !is_off_limits(file.path, home_) && extras_.is_within_ceiling(file.path) &&
        !view_.grants_any(path)) {
      view_.offer_stand_in({path, git::format_config(clean)});
    } else if (has_settings) {
      inputs.push_back({file.path, "included settings", "git"});
    }
  }

  void protect_hooks(const std::string& directory, bool is_users_own = false) {
    protect(directory);
    // Husky's stubs run the files above them, and it writes the stubs anew at each install.
    if (base_name(directory) == "_") protect(std::string(parent_path(directory)));
    if (may_overlay_ && base_name(directory) == "_" && is_directory(directory))
      view_.offer_overlay(view_.resolve(directory), Overlay::discarded);
    for (const DirectoryEntry& hook : entries_in(directory)) {
      if (hook.type == DT_LNK) protect(join_path(directory, hook.name));
      if (!hook.name.ends_with(".sample")) show_hook(join_path(directory, hook.name), is_users_own);
    }
  }

  void protect_repository_config(const std::string& path, const std::string& work_tree,
                                 bool is_git_dirs_own = false) {
    const ResolvedPath file = view_.resolve(path);
    protect(file);
    if (!file.found() || !seen_.insert(file.path).second) return;
    const std::optional<std::string> text = read_file(file.path, 16 << 20);
    const git::Config config = git::parse_config(text.value_or(""));
    const git::Config clean = without_credentials(config, file.path);
    const std::string shown = clean == config ? text.value_or("") : git::format_config(clean);
    if (text && is_git_dirs_own && file.links.empty()) view_.offer_git_config({file.path, *text, shown});
    if (!view_.covers(file.path) && !is_git_dirs_own) show_include(path, file, clean);
    if (view_.covers(file.path) && clean != config)
      view_.offer_stand_in({.path = file.path, .content = shown, .hides_secrets = true});
    for (const git::ConfigEntry& entry : config) {
      if (names_input(entry) || (entry.is("http", "sslcainfo") && entry.value))
        inputs.push_back({git::setting_path(*entry.value, home_.real(), work_tree), "file", "git"});
      if (entry.is_include()) {
        protect_repository_config(git::setting_path(*entry.value, home_.real(), parent_path(path)),
                                  work_tree);
      }
      if (const auto hooks = hooks_path(entry, work_tree)) protect_hooks(*hooks);
    }
  }

  void protect_git_dir(const std::string& git_dir, const std::string& work_tree) {
    protect_hooks(join_path(git_dir, "hooks"));
    protect(join_path(git_dir, "commondir"));
    protect_repository_config(join_path(git_dir, "config"), work_tree, true);
    protect_repository_config(join_path(git_dir, "config.worktree"), work_tree, true);
    protect_submodules(join_path(git_dir, "modules"));
  }

  // A submodule's name may have slashes, so its repository lies at any depth.
  void protect_submodules(const std::string& modules) {
    for (const std::string& directory : directories_in(modules)) {
      if (!exists(join_path(directory, "config"))) {
        protect_submodules(directory);
        continue;
      }
      const std::optional<std::string> work_tree = git::configured_work_tree(directory);
      if (work_tree) protect_if_present(join_path(*work_tree, ".git"));
      protect_git_dir(directory, work_tree.value_or(directory));
    }
  }

  std::optional<std::string> hooks_path(const git::ConfigEntry& entry, const std::string& work_tree) const {
    if (!entry.is("core", "hookspath") || !entry.value || entry.value->empty() || work_tree.empty())
      return std::nullopt;
    return git::setting_path(*entry.value, home_.real(), work_tree);
  }

  // Only for the user's and the system's settings: a command may have written a repository's.
  void offer(const std::string& path) {
    const ResolvedPath target = view_.resolve(path);
    if (!home_.is_sensitive(target.path)) view_.offer(target);
  }

  void follow_setting(git::ConfigEntry& entry, std::string_view directory) {
    if (!entry.value) return;
    const std::string path = git::setting_path(*entry.value, home_.real(), directory);
    if (entry.is_include()) {
      add_settings(path, path);
      // $HOME names another directory under some backends.
      if (entry.subsection)
        entry.subsection = replace_all(*entry.subsection, ":~/", cat(':', home_.real(), '/'));
      if (is_within(path, home_.real()) && !view_.grants_any(path))
        entry.value = cat("~/", relative_to(path, home_.real()));
      return;
    }
    if (entry.is("core", "excludesfile") || entry.is("core", "attributesfile") ||
        entry.is("commit", "template")) {
      offer(path);
    } else if (names_input(entry)) {
      extras_.offer(path);
    }
    if (entry.is("http", "sslcainfo")) extras_.offer_certificates(path);
    if (const auto hooks = hooks_path(entry, place_.workspace)) {
      protect_hooks(*hooks, !view_.grants_write(*hooks));
      offer(*hooks);
    }
  }

  const Extras& extras_;
  ViewBuilder& view_;
  SandboxSpec& spec_;
  const Place& place_;
  const HomePaths& home_;
  const Redactor redactor_;
  bool may_sign_, may_overlay_;
  std::string main_work_tree_;
  std::set<std::string> seen_;
};

}  // namespace

void grant_repository(ViewBuilder& view, const git::Repository& repository, const std::string& workspace,
                      Access access) {
  if (is_within(repository.common_dir, workspace)) return;
  view.grant(view.resolve(repository.common_dir), access, {});
  view.grant(view.resolve(repository.git_dir), access, {});
}

std::vector<GitInput> add_git_paths(const Extras& extras, const std::optional<git::Repository>& repository,
                                    const Caller& caller, SandboxSpec& spec, const Policy& policy,
                                    bool may_overlay) {
  const HomePaths& home = extras.home;
  const Place& place = spec.place;
  GitPaths paths(extras, spec, policy.git.sign.value, may_overlay);
  paths.add_settings("/etc/gitconfig", "/etc/gitconfig", "GIT_CONFIG_SYSTEM");
  const std::string in_home = join_path(home.real(), ".gitconfig");
  if (const std::string named = caller.variable("GIT_CONFIG_GLOBAL"); named.starts_with('/')) {
    paths.add_settings(named, in_home);
  } else {
    paths.add_settings(absolute_path("../git/config", caller.config_dir),
                       join_path(home.real(), ".config/git/config"));
    paths.add_settings(in_home, in_home);
  }
  if (place.workspace.empty()) return {};

  // Protecting a file in a directory holds the directory, or the link to it, in place.
  const std::string dot_git = join_path(place.workspace, ".git");
  paths.protect(is_directory(dot_git) ? join_path(dot_git, "config") : dot_git);
  if (repository) paths.protect_repository(*repository);
  if (!repository || policy.sandbox.require.value) paths.hide_tokens_of_clones();
  for (const auto& [kind, commands] : signed_objects) {
    if (paths.signs[kind] && !policy.git.sign.value)
      spec.caveats.push_back(
          {commands,
           {"missing-credential", cat("your settings say to sign each ", kind,
                                      ", which git cannot do in the sandbox; add --sign")}});
  }
  return paths.inputs;
}

}  // namespace sbx
