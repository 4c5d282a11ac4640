#include "core/observe/hints.hpp"

#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/observe/obstacle.hpp"
#include "core/sys/files.hpp"
#include "core/sys/resolve.hpp"

namespace sbx {
namespace {

constexpr std::size_t most_mentions = 256;

// Each argument, and the words in it: it may be a script, or "--output=FILE".
std::vector<std::string_view> words_in(const Strings& argv) {
  constexpr std::string_view separators = " \t\n;&|<>()'\"`=,";
  std::vector<std::string_view> words;
  for (const std::string_view argument : argv) {
    if (words.size() >= most_mentions) break;
    if (!argument.empty()) words.push_back(argument);
    if (argument.find_first_of(separators) == std::string_view::npos) continue;
    for (std::size_t start = 0, end = 0; words.size() < most_mentions && end < argument.size();
         start = end + 1) {
      end = std::min(argument.find_first_of(separators, start), argument.size());
      if (end > start) words.push_back(argument.substr(start, end - start));
    }
  }
  return words;
}

std::string path_named(std::string_view word, const SandboxSpec& spec, const std::string& directory) {
  for (const std::string_view home : {"~", "$HOME", "${HOME}"}) {
    if (is_within(word, home)) return absolute_path(relative_to(word, home), spec.home.path);
  }
  const bool is_glued_to_option = word.size() > 2 && word[0] == '-' && word[2] == '/';
  return absolute_path(is_glued_to_option ? word.substr(2) : word, directory);
}

std::optional<std::string> hint_for_existing(const ResolvedPath& target, const SandboxSpec& spec) {
  const std::string shown = shell_quote(target.path);
  const PathRule* rule = spec.files.rule_for(target.path);
  const Access access = rule != nullptr ? rule->access : Access::scratch;
  if (S_ISSOCK(target.mode) && !spec.files.shows(target.path))
    return cat(shown, " is a socket of the host, which no sandboxed command can reach");
  if (is_within_any(target.path, spec.out_of_reach))
    return cat(shown, " is sbx's own or a secret's source, which no flag opens");
  if (access == Access::read || access == Access::write) return std::nullopt;
  if (rule != nullptr && rule->origin.layer != Layer::built_in) {
    return cat(shown, access == Access::deny ? " is denied by " : " is kept read-only by ",
               rule->origin.describe());
  }
  if (access == Access::protect)
    return cat(shown, " is protected from changes; --write ", shell_quote(rule->path), " lifts that");
  return cat(shown, " is not visible in the sandbox; add --read ", shown, " (or --write)");
}

std::optional<std::string> hint_for_named(const std::string& path, const SandboxSpec& spec) {
  if (is_below(path, "/dev/fd") && path.size() > std::string_view("/dev/fd/N").size()) {
    return cat("only descriptors 0, 1 and 2 reach the command, so ", shell_quote(path),
               " is not there; put <(...) inside sbx run -c '...'");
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
  return cat(shell_quote(directory), " is not visible in the sandbox; add --write ", shell_quote(directory));
}

std::string hint_for_left(const Strings& paths, const SandboxSpec& spec) {
  const std::string& path = paths.front();
  const bool is_in_home = spec.files.rule_for(path)->path == spec.home.path;
  const std::string fate = is_in_home && !spec.home.store.empty()
                               ? "went to the sandbox's private home, not to yours"
                               : cat("went to the sandbox's private ",
                                     is_in_home ? "home" : spec.files.rule_for(path)->path, " and is gone");
  return cat(shell_quote(path), paths.size() > 1 ? cat(" (and ", paths.size() - 1, " more) ") : " ", fate,
             "; to write it on the host, add --write ", shell_quote(exists(path) ? path : parent_path(path)));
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
  if (has_failed && contains(words, "git") && contains(words, "config") && contains(words, "--global")) {
    return "git's global settings are a read-only copy in the sandbox; change them outside, or use git -c";
  }
  if (has_failed && contains(words, "git") && contains(words, "worktree") && !contains(words, "add")) {
    return "the pointer files of git's worktrees are protected; move or remove worktrees outside the sandbox";
  }
  if (keeps_git_changes || !changes_git_config(words, has_failed)) return std::nullopt;
  const auto config = std::ranges::find_if(spec.files.rules, [](const PathRule& rule) {
    return rule.access == Access::protect && rule.path.ends_with(".git/config");
  });
  if (config == spec.files.rules.end()) return std::nullopt;
  return cat("git's config is protected, so changes to it are not saved; --write ", shell_quote(config->path),
             " lifts that");
}

}  // namespace

Strings paths_to_watch(const SandboxSpec& spec) {
  Strings watched;
  for (const std::string_view word : words_in(spec.argv)) {
    const std::string path = path_named(word, spec, spec.start_directory());
    const PathRule* rule = spec.files.rule_for(path);
    if (rule == nullptr || rule->access != Access::scratch) continue;
    // Caches are what the private home is for.
    if (!is_within(path, join_path(spec.home.path, ".cache")) && !contains(watched, path))
      watched.push_back(path);
  }
  return watched;
}

Strings hints_after(const SandboxSpec& spec, const Completion& completion, bool protects_paths) {
  Strings hints;
  const std::vector<std::string_view> words = words_in(spec.argv);
  if (!completion.left_in_scratch.empty()) hints.push_back(hint_for_left(completion.left_in_scratch, spec));

  const Outcome& outcome = completion.end.outcome;
  const bool has_failed = std::holds_alternative<FailedToStart>(outcome) ||
                          (std::holds_alternative<Exited>(outcome) && exit_code_of(outcome) != 0);
  if (auto hint = hint_for_git(words, spec, has_failed, !protects_paths || !completion.git_configs.empty())) {
    hints.push_back(std::move(*hint));
    return hints;
  }
  for (const std::string_view word : has_failed ? words : std::vector<std::string_view>()) {
    const std::string path = path_named(word, spec, spec.place.directory);
    if (contains(completion.left_in_scratch, path)) continue;
    if (auto hint = hint_for_named(path, spec)) {
      hints.push_back(std::move(*hint));
      break;
    }
  }
  return hints;
}

}  // namespace sbx
