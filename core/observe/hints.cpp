#include "core/observe/hints.hpp"

#include <unistd.h>
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/net/host_rules.hpp"
#include "core/net/summary.hpp"
#include "core/net/tcp_table.hpp"
#include "core/observe/mentions.hpp"
#include "core/observe/obstacle.hpp"
#include "core/sys/files.hpp"
#include "core/sys/resolve.hpp"

namespace sbx {
namespace {

std::optional<Notice> hint_for_existing(const ResolvedPath& target, const SandboxSpec& spec) {
  const std::string shown = shell_quote(target.path);
  const PathRule* rule = spec.files.rule_for(target.path);
  const Access access = rule != nullptr ? rule->access : Access::scratch;
  if (S_ISSOCK(target.mode) && !spec.files.shows(target.path) &&
      !is_within_any(target.path, spec.out_of_reach))
    return Notice{"host-socket", cat(shown, " is a socket of the host; add --socket ", shown)};
  if ((S_ISCHR(target.mode) || S_ISBLK(target.mode)) && !spec.files.shows(target.path))
    return Notice{"hidden-path", cat(shown, " is a device of the host; add --device ", shown)};
  if (is_within_any(target.path, spec.out_of_reach))
    return Notice{"hidden-path", cat(shown, " is sbx's own or a secret's source, which no flag opens")};
  if (access == Access::read || access == Access::write ||
      (rule != nullptr && rule->overlay != Overlay::none))
    return std::nullopt;
  if (rule != nullptr && rule->origin.layer != Layer::built_in) {
    return Notice{access == Access::deny ? "hidden-path" : "protected-path",
                  cat(shown, access == Access::deny ? " is denied by " : " is kept read-only by ",
                      rule->origin.describe())};
  }
  if (access == Access::protect)
    return Notice{"protected-path",
                  cat(shown, " is protected from changes; --write ", shell_quote(rule->path), " lifts that")};
  return Notice{"hidden-path",
                cat(shown, " is not visible in the sandbox; add --read ", shown, " (or --write)")};
}

std::optional<Notice> hint_for_named(const std::string& path, const SandboxSpec& spec) {
  if (is_below(path, "/dev/fd") &&
      !contains(spec.streams.extra, std::atoi(path.c_str() + path.rfind('/') + 1)) &&
      !contains(std::array{"0", "1", "2"}, base_name(path))) {
    return Notice{"hidden-path", cat("only descriptors 0, 1 and 2 reach the command, so ", shell_quote(path),
                                     " is not there; add --fd ", base_name(path))};
  }
  if (is_provided(path, spec)) return std::nullopt;
  const ResolvedPath target = resolve(path);
  if (is_provided(target.path, spec)) return std::nullopt;
  if (target.found()) return hint_for_existing(target, spec);

  // It may be an output.
  const std::string directory(parent_path(target.path));
  const PathRule* rule = spec.files.rule_for(directory);
  if (rule != nullptr && rule->access == Access::protect) return hint_for_existing(resolve(directory), spec);
  if (is_provided(directory, spec) || spec.files.shows(directory) || !is_directory(directory))
    return std::nullopt;
  // A guess must not lead to opening all that lies around the workspace or home.
  if (directory == spec.place.directory || spec.files.has_rules_below(directory)) return std::nullopt;
  return Notice{"hidden-path", cat(shell_quote(directory), " is not visible in the sandbox; add --write ",
                                   shell_quote(directory))};
}

// Git reports success for some of these although it could not save the setting.
bool changes_git_config(const std::vector<std::string_view>& words, bool has_failed) {
  const auto has_any = [&words](std::initializer_list<std::string_view> some) {
    return std::ranges::any_of(some, [&words](std::string_view one) { return contains(words, one); });
  };
  const auto has_letter = [&words](char letter) {
    return std::ranges::any_of(words, [letter](std::string_view word) {
      return word.starts_with('-') && !word.starts_with("--") && contains(word, letter);
    });
  };
  if (std::ranges::none_of(words, [](std::string_view word) { return base_name(word) == "git"; }))
    return false;
  const bool sets_value = has_any({"config"}) &&
                          !has_any({"--get", "--get-all", "--get-regexp", "get", "--list", "-l", "--global"});
  if (has_failed && (sets_value || has_any({"sparse-checkout"}))) return true;
  if (has_any({"branch"}) && (has_letter('m') || has_letter('M'))) return true;
  return (has_any({"push", "branch"}) &&
          (has_letter('u') || has_any({"--set-upstream", "--set-upstream-to"}))) ||
         (has_any({"remote"}) && has_any({"add", "remove", "rm", "rename", "set-url"})) ||
         (has_any({"submodule"}) && has_any({"add", "init", "--init", "sync"})) ||
         (has_any({"checkout", "switch", "branch"}) && (has_letter('t') || has_any({"--track"})));
}

std::optional<std::string> hint_for_git(const std::vector<std::string_view>& words, const SandboxSpec& spec,
                                        bool has_failed, bool keeps_git_changes) {
  if (has_failed && !spec.held.empty() && spec.held[0].copy.empty() && contains(words, "git") &&
      contains(words, "mv"))
    return "in a box, git mv cannot move a directory; use mv, then git add";
  if (keeps_git_changes || !changes_git_config(words, has_failed)) return std::nullopt;
  const auto config = std::ranges::find_if(spec.files.rules, [](const PathRule& rule) {
    return rule.access == Access::protect && rule.path.ends_with(".git/config");
  });
  if (config == spec.files.rules.end()) return std::nullopt;
  return cat("git's config is protected, so changes to it are not saved; --write ", shell_quote(config->path),
             " lifts that");
}

std::optional<Notice> hint_for_write(const std::string& path, const SandboxSpec& spec) {
  const ResolvedPath target = resolve(path);
  const PathRule* rule = spec.files.rule_for(target.path);
  if (rule != nullptr && (rule->overlay != Overlay::none || rule->access == Access::write))
    return std::nullopt;
  // A private directory takes any write, but lacks the host's directories.
  const bool is_missed = target.found() && S_ISDIR(target.mode) && !spec.files.has_rules_below(target.path) &&
                         !is_noise(target.path, spec) && cache_around(target.path, spec).empty();
  if (rule != nullptr && rule->access == Access::scratch && !is_missed) return std::nullopt;
  if (is_provided(target.path, spec) || is_within(target.path, "/dev")) return std::nullopt;
  if (rule != nullptr && rule->access >= Access::protect) return hint_for_existing(resolve(rule->path), spec);
  std::string grant = target.path;
  while (!exists(grant)) grant = parent_path(grant);
  if (grant == "/" || ::access(grant.c_str(), W_OK) != 0) return std::nullopt;
  return Notice{"read-only-path", cat(shell_quote(target.path),
                                      " cannot be written in the sandbox; add --write ", shell_quote(grant))};
}

// The newest first, since a failure ends most jobs.
std::optional<Notice> hint_for_nested(const ExecTrail& trail, const SandboxSpec& spec) {
  std::size_t lookups_left = 512;
  for (auto call = trail.rbegin(); call != trail.rend() && lookups_left > 0; ++call) {
    for (const std::string& path : paths_written_by(*call, spec)) {
      if (auto hint = hint_for_write(path, spec)) return hint;
    }
    for (const std::string_view word :
         call->id > 1 ? words_in(call->argv) : std::vector<std::string_view>()) {
      const std::string path = path_named(word, spec, call->directory);
      if (spec.files.shows(path) || is_provided(path, spec) || is_noise(path, spec) ||
          !cache_around(path, spec).empty() || lookups_left == 0)
        continue;
      --lookups_left;
      const ResolvedPath target = resolve(path);
      if (!target.found() || spec.files.shows(target.path) || is_provided(target.path, spec) ||
          spec.files.has_rules_below(target.path))
        continue;
      return hint_for_existing(target, spec);
    }
  }
  return std::nullopt;
}

std::optional<Notice> hint_for_network(const Strings& words, const SandboxSpec& spec, const Hindsight& run) {
  if (spec.network.mode.value == NetworkMode::open) return std::nullopt;
  for (const char* name : {"localhost", "127.0.0.1"}) {
    const int port = net::port_named_in(words, name);
    if (port != 0 && spec.network.mode.value == NetworkMode::off &&
        net::TcpTable::read().listening.contains(port))
      return Notice{"blocked-host", cat("localhost is the sandbox's own, so your server on port ", port,
                                        " is out of reach; add --allow-host localhost:", port)};
  }
  if (spec.network.mode.value != NetworkMode::off) return std::nullopt;
  std::string host;
  for (const std::string_view word : words_in(words)) {
    if (!host.empty() || (!word.starts_with("http://") && !word.starts_with("https://"))) continue;
    const std::string_view rest = word.substr(word.find("//") + 2),
                           authority = rest.substr(0, rest.find('/'));
    if (net::is_host_pattern(authority) && !authority.starts_with("localhost") &&
        !authority.starts_with("127."))
      host = authority;
  }
  if (!run.completion.left.lacked_route && (run.sees_lookups || host.empty())) return std::nullopt;
  return Notice{"blocked-host", cat("the network is off; add --allow-host ", host.empty() ? "HOST" : host,
                                    ", or --net open")};
}

// A mount point cannot be replaced.
std::optional<Notice> hint_for_single_file(const SandboxSpec& spec) {
  const auto file = std::ranges::find_if(spec.files.rules, [](const PathRule& rule) {
    return rule.access == Access::write && !rule.is_directory && rule.origin.is_request() &&
           !is_within(rule.path, "/dev");
  });
  if (file == spec.files.rules.end()) return std::nullopt;
  return Notice{"read-only-path", cat(shell_quote(file->path),
                                      " can be written in place, but not replaced as editors and sed -i do; "
                                      "for that, --write must name its directory")};
}

}  // namespace

Notices notices_of_leftovers(const SandboxSpec& spec, const Completion& completion) {
  Notices notices;
  const Leftovers& left = completion.left;
  if (!left.discarded.empty()) {
    notices.push_back(
        {"protected-path", cat("the changes to git's hooks were dropped: ", some_of(left.discarded, 3),
                               "; install them outside, or add --write ",
                               shell_quote(spec.files.rule_for(left.discarded[0])->path))});
  }
  if (!left.killed.empty() && std::holds_alternative<Exited>(completion.end.outcome) &&
      !completion.was_told_to_stop) {
    notices.push_back({"killed-process", cat("killed ", some_of(left.killed),
                                             ", which still ran when the command ended; wait for it, or keep "
                                             "it in the foreground of sbx run --detach")});
  }
  return notices;
}

std::optional<Notice> hint_for_missed_program(const SandboxSpec& spec, const Trail& trail) {
  // A hook that runs its check only if that is there lets everything through.
  for (const ExecCall& call : trail.execs()) {
    const Strings script{mentions(call.path, "hooks/") ? script_of(call, spec) : ""};
    for (const std::string_view word : words_in(script)) {
      const ResolvedPath file = word.starts_with('/') || word.starts_with("~/") || word.starts_with("$HOME/")
                                    ? resolve(path_named(word, spec, "/"))
                                    : ResolvedPath{};
      if (S_ISREG(file.mode) && !spec.files.shows(file.path) && !is_provided(file.path, spec))
        return hint_for_existing(file, spec);
    }
  }
  for (const std::string& path : trail.missed()) {
    const ResolvedPath file = resolve(path);
    if (S_ISREG(file.mode) && !spec.files.shows(file.path) && ::access(file.path.c_str(), X_OK) == 0)
      return hint_for_existing(file, spec);
  }
  return std::nullopt;
}

std::optional<Notice> hint_after(const SandboxSpec& spec, const Hindsight& run) {
  const std::vector<std::string_view> words = words_in(spec.argv);
  if (auto hint = hint_for_git(words, spec, run.has_failed, run.keeps_git_changes))
    return Notice{"protected-path", std::move(*hint)};
  if (!run.has_failed) return std::nullopt;
  for (const std::string_view word : words) {
    const std::string path = path_named(word, spec, spec.place.directory);
    if (is_within_any(path, run.completion.left.in_scratch)) continue;
    if (auto hint = hint_for_named(path, spec)) return hint;
  }
  return hint_for_nested(run.trail.execs(), spec);
}

std::optional<Notice> guess_after_failure(const SandboxSpec& spec, const Hindsight& run) {
  const std::optional<Notice> hint = hint_for_network(run.trail.words(), spec, run);
  return hint ? hint : hint_for_single_file(spec);
}

}  // namespace sbx
