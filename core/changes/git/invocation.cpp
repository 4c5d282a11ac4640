#include "core/changes/git/invocation.hpp"

#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/changes/git/repository.hpp"
#include "core/sys/files.hpp"

namespace sbx::git {
namespace {

// A temporary directory or a cache is nobody's loss.
std::optional<std::string> objection_to_place(std::string_view named, const Invocation& git,
                                              const SandboxSpec& spec) {
  const std::string path = resolve(absolute_path(named, git.directory)).path;
  const PathRule* rule = spec.files.rule_for(path);
  if (rule != nullptr && (rule->access == Access::write || rule->overlay != Overlay::none))
    return std::nullopt;
  std::string grant = path;
  while (!exists(grant)) grant = parent_path(grant);
  const bool is_temporary = rule != nullptr && rule->access == Access::scratch && rule->path == grant &&
                            grant != spec.home.path && !named.starts_with("../");
  // Without mounts, git knows a private directory by the host's name for it.
  if (is_temporary || path.starts_with(join_path(spec.host_temp_dir, "sbx-")) ||
      is_within_any(path, spec.watched.skipped))
    return std::nullopt;
  return cat(shell_quote(path), " would not be on the host; add --write ", shell_quote(grant));
}

Strings operands_of(const Strings& arguments) {
  Strings operands;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].starts_with('-')) operands.push_back(arguments[i]);
    if (contains(std::array{"-b", "-B", "--reason"}, arguments[i])) ++i;
  }
  return operands;
}

}  // namespace

Invocation::Invocation(const ExecCall& call) {
  if (base_name(call.path) != "git") return;
  directory = call.directory;
  for (std::size_t i = 1; i < call.argv.size(); ++i) {
    const std::string& word = call.argv[i];
    if (!word.starts_with('-')) {
      subcommand = word;
      arguments.assign(call.argv.begin() + static_cast<std::ptrdiff_t>(i) + 1, call.argv.end());
      return;
    }
    if (word == "-C" && i + 1 < call.argv.size()) directory = absolute_path(call.argv[i + 1], directory);
    if (contains(std::array{"-C", "-c", "--git-dir", "--work-tree"}, word)) ++i;
  }
}

std::optional<std::string> objection_to(const ExecCall& call, const SandboxSpec& spec) {
  const Invocation git(call);
  if (!is_within(git.directory, spec.place.workspace)) return std::nullopt;
  constexpr std::string_view option = "--separate-git-dir";
  for (auto word = git.arguments.begin();
       (git.subcommand == "init" || git.subcommand == "clone") && word != git.arguments.end(); ++word) {
    if (word->starts_with(cat(option, '=')))
      return objection_to_place(word->substr(option.size() + 1), git, spec);
    if (*word == option && word + 1 != git.arguments.end()) return objection_to_place(word[1], git, spec);
  }
  const Strings operands = git.subcommand == "worktree" ? operands_of(git.arguments) : Strings();
  if (operands.size() < 2) return std::nullopt;
  if (operands[0] == "add") return objection_to_place(operands[1], git, spec);
  if (operands[0] != "remove" && operands[0] != "move") return std::nullopt;
  const std::optional<std::string> records =
      git_dir_behind(join_path(absolute_path(operands[1], git.directory), ".git"));
  const PathRule* rule = records ? spec.files.rule_for(join_path(*records, "gitdir")) : nullptr;
  if (rule == nullptr || rule->access != Access::protect) return std::nullopt;
  return cat("the records of ", shell_quote(operands[1]), " are protected; do that outside the sandbox");
}

}  // namespace sbx::git
