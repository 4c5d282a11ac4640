#include <cerrno>
#include <completion_scripts.hpp>

#include "cli/commands.hpp"
#include "cli/output/print.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"

namespace sbx {
namespace {

Command::Work prepare_completions(const Arguments& arguments) {
  const std::string& shell = arguments.operands[0];
  const std::string_view script = shell == "bash"   ? bash_completion
                                  : shell == "zsh"  ? zsh_completion
                                  : shell == "fish" ? fish_completion
                                                    : "";
  if (script.empty())
    throw Error(cat("there are no completions for ", shell_quote(shell)), "name bash, zsh or fish");
  return [script] {
    // For a program that was installed under another name.
    const std::string name = shell_quote(program_invocation_short_name);
    std::string text(script);
    for (const std::string_view lead : {"_sbx ", "#compdef ", "--command "})
      text = replace_all(text, cat(lead, "sbx"), cat(lead, name));
    print(text);
    return exit_code::yes;
  };
}

}  // namespace

const Command completions_command{.name = "completions",
                                  .summary = "print the completion script for a shell",
                                  .operands = "bash|zsh|fish",
                                  .prepare = prepare_completions};

}  // namespace sbx
