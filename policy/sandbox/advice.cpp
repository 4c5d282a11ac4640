#include "policy/sandbox/advice.hpp"

#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "policy/credentials/missing.hpp"
#include "policy/tools/tools.hpp"

namespace sbx {
namespace {

using tools::Tool;

std::string name_of_program(const ExecCall& call) { return shell_quote(base_name(call.path)); }

bool wants_user_namespace(const ExecCall& call) {
  return std::ranges::none_of(std::array{"--no-sandbox", "--version", "--help"},
                              [&call](const char* word) { return contains(call.argv, word); });
}

std::optional<std::string> host_socket_of(const Tool& tool, const Caller& caller) {
  for (const std::string_view socket : split(tool.sockets, ' ')) {
    const std::size_t rest = std::min(socket.find('/'), socket.size());
    const std::string path =
        cat(rest > 0 ? caller.variable(socket.substr(1, rest - 1)) : "", socket.substr(rest));
    if (const auto status = status_of(path); status && S_ISSOCK(status->st_mode)) return path;
  }
  return std::nullopt;
}

std::optional<Notice> missing_cache_of(const Tool& tool, const SandboxSpec& spec, const Caller& caller) {
  const std::string_view name = tool.download_caches.substr(0, tool.download_caches.find(' '));
  if (name.empty() || spec.network.mode.value != NetworkMode::off) return std::nullopt;
  const std::optional<std::string> cache = real_path(HomePaths(caller).locate(name).value_or(""));
  if (!cache || spec.files.shows(*cache) || spec.files.has_rules_below(*cache)) return std::nullopt;
  return Notice{"missing-cache", cat(tool.name, " ran without your cache ", shell_quote(*cache),
                                     "; under the native backend --overlay ", shell_quote(*cache),
                                     " shows it, or else let it download")};
}

void add_causes_of_failure(Notices& notices, const Tool& tool, const SandboxSpec& spec, const Caller& caller,
                           const ExecTrail& trail) {
  if (const ExecCall* call = find_exec(trail, tool.installers)) {
    notices.push_back(
        {"read-only-path", cat(name_of_program(*call),
                               " may have tried to install into your toolchain, which is read-only in the "
                               "sandbox; add --write for that directory, or --overlay to try it out")});
  }
  const auto hooks = std::ranges::find_if(spec.files.rules, [](const PathRule& rule) {
    return rule.access == Access::protect &&
           (rule.path.ends_with("/hooks") || rule.path.ends_with("/.husky"));
  });
  if (const ExecCall* call =
          hooks != spec.files.rules.end() ? find_exec(trail, tool.hook_installers) : nullptr) {
    notices.push_back(
        {"protected-path",
         cat(name_of_program(*call),
             " cannot install git's hooks, which are protected; run it outside, or add --write ",
             shell_quote(hooks->path))});
  }
  const ExecCall* call = find_exec(trail, tool.commands);
  // A hook may go by the name of a tool.
  if (call == nullptr || mentions(call->path, "hooks/")) return;
  if (const auto socket = host_socket_of(tool, caller);
      socket && !contains(spec.files.sockets, resolve(*socket).path)) {
    notices.push_back({"host-socket", cat(name_of_program(*call), " cannot reach the host's socket ",
                                          shell_quote(*socket), "; add --socket ", shell_quote(*socket))});
  }
  if (auto missing = missing_cache_of(tool, spec, caller)) notices.push_back(std::move(*missing));
}

// A merge that is a fast-forward makes no commit.
bool has_only_moved_on(const SandboxSpec& spec, const ExecTrail& trail) {
  if (find_exec(trail, "git commit,git tag,git cherry-pick,git revert,git am,git rebase") != nullptr)
    return false;
  const std::optional<git::Repository> repository = git::find_repository(spec.place.workspace);
  const std::string log =
      repository ? read_file(join_path(repository->git_dir, "logs/HEAD"), 16 << 20).value_or("") : "";
  const auto status = repository ? status_of(join_path(repository->git_dir, "logs/HEAD")) : std::nullopt;
  return status && (log.ends_with("Fast-forward\n") || file_time(status->st_mtim) < spec.guarded.planned);
}

}  // namespace

void add_caveats(SandboxSpec& spec, const std::vector<GitInput>& inputs) {
  for (const auto& [path, what, commands] : inputs) {
    const std::optional<std::string> real = real_path(path);
    const auto stands_in = [&real](const StandInFile& file) { return file.path == real; };
    if (!real || spec.files.shows(*real) || is_within(*real, "/dev") ||
        std::ranges::any_of(spec.files.stand_ins, stands_in))
      continue;
    spec.caveats.push_back(
        {commands,
         {"hidden-path",
          cat("git goes without the ", what, ' ', shell_quote(*real),
              ", which this repository names; if you trust that, add --read ", shell_quote(*real))}});
  }
}

Notices advice_for(const SandboxSpec& spec, const Caller& caller, const ExecTrail& trail, bool has_failed) {
  Notices notices;
  for (const Caveat& caveat : spec.caveats) {
    if (find_exec(trail, caveat.commands) != nullptr && (has_failed || !caveat.needs_failure) &&
        (caveat.notice.id != "missing-credential" || !has_only_moved_on(spec, trail)))
      notices.push_back(caveat.notice);
  }
  if (has_failed && std::ranges::count(notices, "missing-credential", &Notice::id) == 0)
    std::ranges::move(advice_on_credentials(spec, caller, trail), std::back_inserter(notices));
  for (const Tool& tool : tools::known_tools()) {
    // Whatever the status: some go on without their sandbox, or without doing their work.
    if (const ExecCall* call = spec.user_namespaces ? nullptr : find_exec(trail, tool.namespace_makers);
        call != nullptr && wants_user_namespace(*call)) {
      notices.push_back({"refused-namespace",
                         cat(name_of_program(*call),
                             " needs a user namespace, which the sandbox refuses; add --user-namespaces")});
    }
    if (has_failed) add_causes_of_failure(notices, tool, spec, caller, trail);
  }
  return notices;
}

}  // namespace sbx
