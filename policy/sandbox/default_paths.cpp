#include "policy/sandbox/default_paths.hpp"

#include <dirent.h>
#include <grp.h>
#include <unistd.h>

#include "core/sys/caller.hpp"
#include "core/sys/files.hpp"
#include "core/sys/program.hpp"
#include "policy/sandbox/extras.hpp"
#include "policy/sandbox/settings.hpp"
#include "policy/tools/system.hpp"
#include "policy/tools/tools.hpp"

namespace sbx {
namespace {

using tools::Tool;

void hide_by_default(ViewBuilder& view, const std::string& path) {
  view.restrict(view.resolve(path), Access::deny, {}, ViewBuilder::Firmness::liftable);
}

void hide_owner_only_files(ViewBuilder& view, const std::string& directory) {
  for (const DirectoryEntry& entry : list_directory(directory)) {
    if (entry.type == DT_LNK) continue;
    const std::string path = join_path(directory, entry.name);
    const auto status = link_status_of(path);
    if (status && (status->st_mode & S_IROTH) == 0) {
      hide_by_default(view, path);
    } else if (entry.type == DT_DIR) {
      hide_owner_only_files(view, path);
    }
  }
}

// In a user namespace root's files look like nobody's, and ssh refuses to include those.
void copy_ssh_includes(ViewBuilder& view) {
  const std::string directory = "/etc/ssh/ssh_config.d";
  for (const DirectoryEntry& entry : list_directory(directory)) {
    const ResolvedPath file = view.resolve(join_path(directory, entry.name));
    const bool is_shown = is_within(file.path, "/etc") || is_within(file.path, "/usr");
    if (auto content = read_file(file.path); content && is_shown)
      view.offer_stand_in({file.path, std::move(*content)});
  }
}

void offer_unless_sensitive(ViewBuilder& view, const std::string& path, const HomePaths& home) {
  if (!path.starts_with('/')) return;
  const ResolvedPath target = view.resolve(path);
  if (!is_off_limits(target.path, home)) view.offer(target);
}

void hide_absolutely(ViewBuilder& view, const std::string& path) {
  view.restrict(view.resolve(path), Access::deny, {}, ViewBuilder::Firmness::absolute);
}

}  // namespace

void add_system_paths(ViewBuilder& view, const Caller& caller, NetworkMode network) {
  for (const std::string_view path : known::system_directories) view.offer(view.resolve(path));
  // Often a link into /run.
  if (network == NetworkMode::open) view.offer(view.resolve("/etc/resolv.conf"));
  const auto hide_if_readable = [&view](std::string_view path) {
    if (!mentions(path, "*") && ::access(std::string(path).c_str(), R_OK) == 0)
      hide_by_default(view, std::string(path));
  };
  std::ranges::for_each(known::system_credentials, hide_if_readable);
  std::ranges::for_each(known::system_private_directories, hide_if_readable);
  if (caller.uid == 0) {
    for (const std::string_view path : known::server_directories)
      hide_owner_only_files(view, std::string(path));
  } else {
    // Members of ssl-cert may enter it, though not list it.
    if (::access("/etc/ssl/private", X_OK) == 0) hide_by_default(view, "/etc/ssl/private");
    copy_ssh_includes(view);
  }
}

void add_account(ViewBuilder& view, uid_t uid) {
  const std::optional<Account> account = account_of(uid);
  if (!account || account->passwd_line.empty()) return;
  const auto append = [&view](const char* path, const std::string& line) {
    const ResolvedPath file = view.resolve(path);
    if (const auto text = read_file(file.path, 64 << 20))
      view.offer_stand_in({file.path, cat(*text, text->empty() || text->ends_with('\n') ? "" : "\n", line)});
  };
  append("/etc/passwd", account->passwd_line);
  if (const group* primary = ::getgrgid(account->gid))
    append("/etc/group", cat(primary->gr_name, ":x:", account->gid, ":\n"));
}

void add_home_paths(ViewBuilder& view, const HomePaths& home) {
  for (const std::string& path : home.candidates(tools::all<&Tool::programs>()))
    offer_unless_sensitive(view, path, home);
  for (const std::string& path : home.candidates(tools::all<&Tool::settings>()))
    offer_unless_sensitive(view, path, home);
  for (const std::string& path : home.credentials()) hide_by_default(view, path);
  protect_hook_files(view, home);
}

void add_program_paths(ViewBuilder& view, const SandboxSpec& spec, const HomePaths& home) {
  const std::string search_path = search_path_of(spec.environment);
  for (const std::string_view directory : split(search_path, ':'))
    offer_unless_sensitive(view, std::string(directory), home);
  for (const std::string_view name : tools::all<&Tool::path_variables>()) {
    const auto variable = spec.environment.find(name);
    if (variable != spec.environment.end()) offer_unless_sensitive(view, variable->second, home);
  }
  const auto program = find_program(spec.argv.front(), search_path, spec.place.directory);
  if (!program) return;
  offer_unless_sensitive(view, *program, home);
  // Without the rest of its venv, a Python would run with the system's packages and not say so.
  const std::string prefix(parent_path(parent_path(*program)));
  if (base_name(parent_path(*program)) == "bin" && exists(join_path(prefix, "pyvenv.cfg")))
    offer_unless_sensitive(view, prefix, home);
}

void add_step_script(ViewBuilder& view, const Strings& argv, const Caller& caller, const HomePaths& home) {
  const std::string directory = caller.variable("RUNNER_TEMP");
  if (!directory.starts_with('/')) return;
  for (const std::string& word : argv) {
    const auto status =
        parent_path(word) == absolute_path(directory, "/") ? link_status_of(word) : std::nullopt;
    if (status && S_ISREG(status->st_mode)) offer_unless_sensitive(view, word, home);
  }
}

void add_own_paths(ViewBuilder& view, const Caller& caller, const Policy& policy, const Place& place) {
  for (const std::string& directory : {caller.state_dir, caller.config_dir, policy.audit.dir.value}) {
    if (directory.empty()) continue;
    // Only what exists can be hidden, and the command must not be the one to make it. The log is made
    // anyway; of the rest, the project gets no stub.
    const std::string real = view.resolve(directory).path;
    const bool is_stub = directory == caller.config_dir && is_within(real, place.workspace) &&
                         !is_within(caller.home, place.workspace);
    const bool could_appear =
        directory == caller.config_dir ? view.grants_write(real) : view.grants_any(real);
    if (could_appear && !is_stub) make_directories(real);
    hide_absolutely(view, directory);
  }
  hide_absolutely(view, std::string(parent_path(caller.system_policy)));
  const auto protect = [&view](const std::string& path) {
    view.restrict(view.resolve(path), Access::protect, {}, ViewBuilder::Firmness::liftable);
  };
  for (const PolicyFile& file : policy.files) protect(file.path);
  if (!place.workspace.empty()) protect(join_path(place.workspace, ".sbx.toml"));
  for (const auto& [name, secret] : policy.secrets) {
    if (secret.from.value.starts_with("file:")) hide_absolutely(view, secret.from.value.substr(5));
  }
}

}  // namespace sbx
