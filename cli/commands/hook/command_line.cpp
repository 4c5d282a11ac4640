#include "cli/commands/hook/command_line.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "cli/arguments/parse.hpp"
#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "policy/shell/parse.hpp"

namespace sbx {
namespace {

bool may_change_directory(const std::string& script) {
  return std::ranges::any_of(shell::programs_in(script), [](const std::string& program) {
    return contains(std::array{"cd", "pushd", "popd", "source", ".", "eval", "builtin", "command"}, program);
  });
}

struct OwnRunCall {
  Arguments arguments;
  std::string script;  // what it runs
};

std::optional<OwnRunCall> as_call_of_run(const shell::Command& command, const std::string& source) {
  const auto is_own = [](const shell::Assignment& one) { return one.name.starts_with(hook_variable); };
  if (command.kind != shell::Command::Kind::simple || !std::ranges::all_of(command.assignments, is_own))
    return std::nullopt;
  Strings words;
  for (const shell::Word& word : command.words) {
    std::optional<std::string> text = shell::literal_text(word);
    if (!text) return std::nullopt;
    words.push_back(std::move(*text));
  }
  auto program = words.begin();
  if (program != words.end() && base_name(*program) == "env")
    program =
        std::find_if(program + 1, words.end(), [](auto& word) { return !word.starts_with(hook_variable); });
  if (words.end() - program < 3 || program[1] != "run" ||
      (base_name(*program) != "sbx" && *program != path_of_own_program()))
    return std::nullopt;
  OwnRunCall call;
  try {
    call.arguments = parse_arguments(run_command, {program + 2, words.end()});
  } catch (const Error&) {
    // Inside the sandbox, sbx will say what is wrong with it.
    return std::nullopt;
  }
  const std::size_t count = call.arguments.operands.size();
  if (call.arguments.has("command") == (count > 0) || call.arguments.has("dry-run") ||
      call.arguments.has("help"))
    return std::nullopt;
  const std::size_t start = count > 0 ? command.words[words.size() - count].range.begin : 0;
  call.script =
      call.arguments.value("command").value_or(source.substr(start, command.words.back().range.end - start));
  return call;
}

}  // namespace

std::vector<Option> hook_policy_options() {
  std::vector<Option> options = policy_options();
  std::erase_if(options, [](const Option& option) { return option.name == "directory"; });
  options.push_back({"keep-prompts", "", "let Claude Code still ask about each command"});
  return options;
}

Strings hook_option_words(const Arguments& arguments) {
  Strings words;
  for (const Option& option : policy_options()) {
    for (const std::string& value : arguments.all(option.name)) {
      words.push_back(cat("--", option.name));
      if (!option.value.empty()) words.push_back(value);
    }
  }
  return words;
}

std::string plainly_quoted(const Strings& words) {
  constexpr std::string_view plain = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-./=";
  Strings quoted;
  for (const std::string& word : words) {
    const bool is_plain =
        !word.empty() && word[0] != '=' && word.find_first_not_of(plain) == std::string::npos;
    quoted.push_back(is_plain ? word : cat('\'', replace_all(word, "'", R"('"'"')"), '\''));
  }
  return join(quoted, " ");
}

std::string path_of_own_program() {
  std::optional<std::string> path = real_path("/proc/self/exe");
  if (!path) throw system_error("find sbx's own program", errno, "mount /proc");
  return std::move(*path);
}

Strings wrapper_start(const AgentHook& agent, const std::string& program) {
  Strings words{cat(hook_variable, '=', agent.name), program, "run"};
  if (!agent.env_program.empty()) words.emplace(words.begin(), agent.env_program);
  return words;
}

std::string ScriptWrapper::wrap(const std::string& script) const {
  const bool tells_cd = !cd_directory.empty() && may_change_directory(script);
  Strings words = wrapper_start(agent, path_of_own_program());
  // Without -C, a command that was meant for a directory outside the workspace would start inside it.
  words.insert(words.end(), {"--session", session, "-C", "."});
  std::ranges::move(hook_option_words(options), std::back_inserter(words));
  if (tells_cd) {
    words.insert(words.begin() + 1, cat(hook_cd_variable, "=1"));
    words.insert(words.end(), {"--fd", cat(hook_cd_descriptor)});
  }
  words.insert(words.end(), {"-c", script});
  if (!tells_cd) return plainly_quoted(words);
  // A file, since a pipe would stay open for as long as whatever the script leaves running.
  make_directories(cd_directory);
  const std::string file =
      plainly_quoted({join_path(cd_directory, sha256_hex(session + script).substr(0, 16))});
  return cat("{ command -p rm -f ", file, "; ", plainly_quoted(words),
             R"( && { IFS= builtin read -r sbx_cd <&8 && builtin cd -- "$sbx_cd" 2>/dev/null || :; }; } )",
             hook_cd_descriptor, ">|", file, " 8<", file);
}

std::string ScriptWrapper::unwrap(const std::string& script) const {
  if (!mentions(script, " run ")) return script;
  const shell::Script parsed = shell::parse(script);
  if (parsed.error || parsed.commands.size() != 1 || parsed.commands[0].commands.size() != 1) return script;
  const shell::Pipeline& pipeline = parsed.commands[0];
  const shell::Command& command = pipeline.commands[0];
  if (command.body.size() > 1 && !command.body[1].commands.empty()) {
    const std::optional<OwnRunCall> inner = as_call_of_run(command.body[1].commands[0], script);
    return inner && wrap(inner->script) == script ? inner->script : script;
  }
  const bool is_bare =
      command.redirects.empty() && !pipeline.negated && !pipeline.background && !pipeline.timed;
  const std::optional<OwnRunCall> call = is_bare ? as_call_of_run(command, script) : std::nullopt;
  if (!call) return script;
  for (const auto& [name, values] : call->arguments.options) {
    const bool changes_nothing = contains(std::array{"command", "session", "quiet", "require"}, name) ||
                                 values == options.all(name) ||
                                 (name == "directory" && values == Strings{"."});
    if (!changes_nothing)
      throw Error(
          cat("an agent may not give --", name, " to `sbx run`"),
          "each command is sandboxed already, so run it without sbx; if it needs more, ask the user to "
          "change sbx's policy");
  }
  return unwrap(call->script);
}

}  // namespace sbx
