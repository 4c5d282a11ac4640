// Git, and the clients of its kin.
#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "core/sys/files.hpp"
#include "policy/risk/call.hpp"
#include "policy/risk/hazards.hpp"
#include "policy/risk/rules/areas.hpp"
#include "policy/risk/variables.hpp"
#include "policy/risk/word_list.hpp"

namespace sbx::judging {
namespace {

constexpr Hazard force_push{"git.force-push", Risk::high, "overwrites history on a remote"};
constexpr Hazard deletes_remote{"git.delete-remote", Risk::high, "deletes branches or tags on a remote"};
constexpr Hazard discards{"git.discard", Risk::high, "discards work that is not committed"};
constexpr Hazard cleans{"git.clean", Risk::high, "deletes files that git does not track"};
constexpr Hazard drops_stash{"git.drop-stash", Risk::high, "discards stashed work"};
constexpr Hazard drops_branch{"git.delete-branch", Risk::high,
                              "deletes a ref whose commits may be merged nowhere"};
constexpr Hazard rewrites{"git.rewrite-history", Risk::high, "rewrites the whole history"};
constexpr Hazard prunes{"git.prune", Risk::high, "removes the means of recovering lost commits"};
constexpr Hazard commits{"git.change", Risk::medium, "changes the repository or its work tree"};
constexpr Hazard syncs{"git.remote", Risk::medium, "talks to a remote repository"};
constexpr Hazard steered{"git.config-override", Risk::medium,
                         "gives git a setting that can make it run code"};

constexpr std::string_view display_settings =
    "color.* advice.* column.* log.date log.decorate core.quotepath core.abbrev core.autocrlf "
    "core.ignorecase core.whitespace diff.renames diff.algorithm diff.noprefix diff.context status.* "
    "user.name user.email i18n.* grep.*";
constexpr std::string_view command_settings =
    "core.pager pager.* core.editor sequence.editor core.sshcommand core.fsmonitor core.askpass "
    "diff.external *.textconv *.command *.cmd *.smudge *.clean *.process gpg.program";

// Runs what the subcommand stands for, if -c has made it an alias.
void open_git_alias(Call& call) {
  if (call.arguments().operands.empty()) return;
  const Words& words = call.words();
  const auto subcommand = words.begin() + (call.arguments().operands[0] - words.data());
  const std::string prefix = to_lower(cat("alias.", subcommand->text(), '='));
  auto setting = subcommand;
  for (auto word = words.begin() + 1; word != subcommand; ++word) {
    if (word[-1].text() == "-c" && to_lower(word->text()).starts_with(prefix)) setting = word;
  }
  if (setting == subcommand) return;
  const Word value = setting->slice(prefix.size());
  if (value.text().starts_with('!'))
    return call.run_script(value.slice(1).append(" \"$@\""), {subcommand, words.end()});
  // Without the setting, so that an alias of itself comes to an end.
  Words opened(words.begin(), setting - 1);
  opened.insert(opened.end(), setting + 1, subcommand);
  for (const Word& word : split_at_blanks(value))
    opened.push_back(word.replacing("'", {}).replacing("\"", {}));
  opened.insert(opened.end(), subcommand + 1, words.end());
  call.run(std::move(opened));
}

// git -c NAME=VALUE
void inspect_git_settings(Call& call) {
  for (const GivenOption& option : call.arguments().options) {
    if (option.operands_before > 0 || !option.is("-c") || !option.value) continue;
    const std::size_t equals = std::min(option.value->text().find('='), option.value->text().size());
    const std::string name = to_lower(option.value->text().substr(0, equals));
    const Word value = option.value->slice(equals + 1);
    const auto names_it = [&name](std::string_view item) { return glob_matches(item, name); };
    const bool is_command = any_item(command_settings, ' ', names_it);
    if (is_command ? is_inert_helper(value) : any_item(display_settings, ' ', names_it)) continue;
    call.note(steered);
    if (is_command || value.text().starts_with('!')) call.use(Role::script, value.slice(is_command ? 0 : 1));
  }
  open_git_alias(call);
}

// No part of a ref starts with a dot, and few refs end in letters after one. "v1.x" does.
bool looks_like_file(std::string_view name) {
  if (name.starts_with('.') || name.starts_with('/') || name.starts_with(':') || name.ends_with('/') ||
      mentions(name, "/.") || has_wildcard(name)) {
    return true;
  }
  const std::size_t dot = name.rfind('.');
  return dot != std::string_view::npos && !mentions(name, "..") &&
         glob_matches("[!0-9].[a-z]*", name.substr(dot - 1)) &&
         name.find_first_of("/-@~^", dot) == std::string_view::npos;
}

// As git does, this takes a lone operand for a branch if there is one of that name, and else for a path.
bool names_files(const Word& operand, const Call& call) {
  if (operand.has(Piece::home) || (operand.has(Piece::listed) && operand.text() == "{}")) return true;
  const std::string& workspace = call.surroundings().place.workspace;
  const std::optional<std::string> path = path_of(operand, call.context(), call.surroundings());
  const bool is_near = path && call.context().machine == Machine::here && !workspace.empty() &&
                       is_within(*path, workspace) && operand.is_known();
  if (!looks_like_file(operand.text()) && !(is_near && link_status_of(*path))) return false;
  if (!is_near || operand.text().starts_with('.') || operand.text().starts_with('/')) return true;
  const auto branch = link_status_of(cat(workspace, "/.git/refs/heads/", operand.text()));
  return !branch || !S_ISREG(branch->st_mode);
}

void inspect_checkout(Call& call) {
  const ProgramArguments& arguments = call.arguments();
  if (arguments.meet("checkout * $ !-b|-B|--orphan|--ours|--theirs|--track|--detach") &&
      names_files(*arguments.operands[1], call)) {
    call.note(discards);
  }
  inspect_git_settings(call);
}

constexpr Syntax git_syntax(std::string_view subcommand, std::string_view options,
                            std::string_view operands = "text*") {
  return {"git", subcommand, options, operands, Syntax::verbs | Syntax::globals_first, inspect_git_settings};
}

constexpr Syntax git_syntaxes[] = {
    git_syntax(
        "",
        "-C=directory -c= --git-dir= --work-tree= --namespace= --config-env= --exec-path=? --attr-source="),
    git_syntax("log|show|diff|whatchanged|shortlog|rev-list|range-diff|diff-tree|diff-index|diff-files|blame|"
               "annotate",
               "--output=replace --ext-diff -S= -G= -n= -L= --grep= --author= --contents=read", "read*"),
    git_syntax("reflog", "--output=replace -n|--dry-run"),
    git_syntax("grep", "-O|--open-files-in-pager=? -e= -f=read", "text read*"),
    git_syntax("push",
               "-f|--force --force-with-lease=? -d|--delete -n|--dry-run -u|--set-upstream --mirror --prune "
               "-o|--push-option= --repo= --receive-pack|--exec=script"),
    git_syntax("fetch|pull|ls-remote", "--upload-pack=script -f|--force -p|--prune -r|--rebase=?"),
    git_syntax("clone", "-u|--upload-pack=script -b|--branch= --depth= -o|--origin= -c|--config= --filter=",
               "text write"),
    git_syntax("commit",
               "-m|--message= -F|--file=read -a|--all -n|--no-verify --amend --dry-run -C= -c= -S=?"),
    git_syntax("add|stage|rm|mv", "-n|--dry-run -f|--force -A|--all --cached"),
    git_syntax("reset", "--hard --merge --soft"),
    git_syntax("clean", "-f|--force -n|--dry-run -e|--exclude= -i|--interactive"),
    {"git", "checkout",
     "-f|--force -b= -B= --orphan= --ours --theirs -t|--track -d|--detach -p|--patch "
     "--pathspec-from-file=read",
     "text*", Syntax::verbs | Syntax::globals_first, inspect_checkout},
    git_syntax("switch", "-f|--force|--discard-changes -c|--create= -C|--force-create="),
    git_syntax("restore", "-S|--staged -W|--worktree -s|--source="),
    git_syntax("branch",
               "-d|--delete -D -f|--force -m|--move -M -c|--copy -C -l|--list -u|--set-upstream-to= "
               "--unset-upstream --edit-description --contains= --no-contains= --merged= --no-merged= "
               "--points-at= --sort= --format="),
    git_syntax("tag",
               "-d|--delete -f|--force -l|--list -n=? -m|--message= -a|--annotate --contains= --no-contains= "
               "--merged= --no-merged= --points-at= --sort= --format="),
    git_syntax("stash", "-m|--message= --output=replace"),
    git_syntax("config",
               "-l|--list -e|--edit -f|--file=read --get --get-all --get-regexp --unset --unset-all --system "
               "--remove-section --rename-section -t|--type= --default=",
               "rest"),
    git_syntax("rebase", "-x|--exec=script -i|--interactive --onto="),
    git_syntax("difftool", "-x|--extcmd=script"),
    git_syntax("bisect run", "", "command"),
    git_syntax("submodule foreach", "", "line"),
    git_syntax("submodule|worktree|checkout-index", "-f|--force"),
    git_syntax("archive|format-patch", "-o|--output|--output-directory=write --remote= --stdout"),
    git_syntax("prune|gc", "-n|--dry-run --prune=?"),
    git_syntax("symbolic-ref|update-ref", "-d|--delete -m="),
    git_syntax("fsck|apply|hash-object", "--lost-found --apply --check --stat"),
    {"hg svn", "", "-m|--message= -R|--repository= --cwd=directory --username= -C|--clean -f|--force",
     "text*", Syntax::verbs},
};

constexpr Rule git_rules[] = {
    {"git", "push --dry-run", syncs},
    {"git", "push --force|--force-with-lease|--mirror", force_push},
    {"git", "push ... +*", force_push},
    {"git", "push --delete|--prune", deletes_remote},
    {"git", "push ... :?*", deletes_remote},

    {"git", "reset --hard", discards},
    {"git", "clean !--dry-run", cleans},
    {"git", "checkout|switch|checkout-index --force", discards},
    // What follows "--" or another operand is no branch.
    {"git", "checkout -- *", discards},
    {"git", "checkout !-b|-B|--orphan|--ours|--theirs * *", discards},
    {"git", "checkout --patch|--pathspec-from-file", discards},
    {"git", "restore --worktree", discards},
    {"git", "restore !--staged", discards},
    {"git", "rm --force !--cached|--dry-run", discards},
    {"git", "worktree|submodule remove|deinit --force", discards},
    {"git", "read-tree --reset -u", discards},
    {"git", "stash drop|clear", drops_stash},
    {"git", "branch -D", drops_branch},
    {"git", "branch --delete --force", drops_branch},
    {"git", "update-ref --delete", drops_branch},
    {"git", "filter-branch|filter-repo !--analyze|--dry-run", rewrites},
    {"git", "lfs migrate import|export", rewrites},
    {"git-filter-repo bfg", "", rewrites},
    {"git", "reflog expire|delete|drop !--dry-run", prunes},
    {"git", "gc --prune=now|--prune=all", prunes},
    {"git", "prune !--dry-run", prunes},
    {"git", "credential|credential-* ... fill|get", hazard::secrets},
    {"git", "config --global core.hooks[Pp]ath|core.ssh[Cc]ommand|core.fsmonitor|credential.helper *",
     hazard::configures},
    {"git", "config --system * *", hazard::configures},

    {"git", "--config-env|--exec-path=?*|--ext-diff|--open-files-in-pager", steered},
    {"git", "push|pull|fetch|clone|ls-remote|send-email|request-pull|svn", syncs},
    {"git", "remote show * !-n", syncs},
    {"git", "archive --remote", syncs},

    {"git", "clean|add|stage|rm|mv|commit|prune|worktree --dry-run", hazard::dry_run},
    {"git", "apply --check|--stat|--numstat|--summary !--apply", hazard::dry_run},
    {"git", "$", hazard::reads},
    {"git",
     "status|log|show|diff|whatchanged|shortlog|blame|annotate|grep|describe|rev-parse|rev-list|ls-files|"
     "ls-tree|cat-file|name-rev|merge-base|for-each-ref|show-ref|show-branch|show-index|count-objects|"
     "cherry|range-diff|diff-tree|diff-index|diff-files|check-ignore|check-attr|check-mailmap|"
     "check-ref-format|verify-commit|verify-tag|verify-pack|patch-id|stripspace|var|version|help|archive",
     hazard::reads},
    {"git", "branch|tag --delete|--move|-M|--copy|-C|--set-upstream-to|--unset-upstream|--edit-description",
     commits},
    {"git", "branch|tag --list|--contains|--merged|--no-merged|--points-at", hazard::reads},
    {"git", "tag -n|-v|--verify", hazard::reads},
    {"git", "branch|tag|remote|notes|submodule $", hazard::reads},
    {"git", "config --edit|--unset|--unset-all|--remove-section|--rename-section", commits},
    {"git", "config --list|--get|--get-all|--get-regexp|--get-urlmatch", hazard::reads},
    {"git", "config get|list", hazard::reads},
    {"git", "config *.* $", hazard::reads},
    {"git", "reflog !expire|delete|drop|write", hazard::reads},
    {"git", "stash|worktree|notes|remote|sparse-checkout list|show|get-url", hazard::reads},
    {"git", "submodule|lfs|rerere status|summary|ls-files|env|version", hazard::reads},
    {"git", "bisect|bundle log|verify|list-heads", hazard::reads},
    {"git", "symbolic-ref * $ !--delete", hazard::reads},
    {"git", "fsck !--lost-found", hazard::reads},
    {"git", "hash-object !-w", hazard::reads},
    {"git", "format-patch --stdout", hazard::reads},
    {"git", "", commits},

    {"hg", "purge|strip|revert|rollback", discards},
    {"hg", "update|up|checkout --clean", discards},
    {"hg", "push --force", force_push},
    {"hg", "status|st|log|diff|annotate|summary|branches|heads|id|root !--config", hazard::reads},
    {"svn", "revert", discards},
    {"svn", "delete|del|rm|remove ... *://*", deletes_remote},
    {"svn", "status|st|info|diff !--diff-cmd|--config-option", hazard::reads},
};

}  // namespace

constinit const Area git_area = area_of<git_syntaxes, git_rules>;

}  // namespace sbx::judging
