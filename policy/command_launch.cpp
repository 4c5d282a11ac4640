#include "policy/command_launch.hpp"

#include <optional>

#include "core/base/path.hpp"
#include "policy/tools/agent_hooks.hpp"

namespace sbx {
namespace {

bool is_shell_with_script(const Strings& argv) {
  return (argv.size() == 3 || (argv.size() == 4 && argv[2] == "--")) && argv[1] == "-c" &&
         (argv[0] == "bash" || argv[0] == "sh");
}

Strings argv_for_script(const Strings& argv, std::optional<int> cd_descriptor) {
  constexpr std::size_t longest_argument = (128 << 10) - 1;
  const std::string& script = argv.back();
  if (script.size() <= longest_argument && !cd_descriptor) return argv;
  // The pieces are the parameters, which the script must find empty.
  Strings launch{argv[0], "-c", "eval \"set --;", argv[0]};
  for (std::size_t at = 0; at < script.size(); at += longest_argument) {
    launch.push_back(script.substr(at, longest_argument));
    launch[2] += cat("${", launch.size() - 4, '}');
  }
  launch[2] += '"';
  if (cd_descriptor) {
    launch[2] += cat(' ', *cd_descriptor, ">&-; { set -- $?; set +x; } 2>/dev/null; command pwd -P >&",
                     *cd_descriptor, "; exit \"$1\"");
  }
  return launch;
}

}  // namespace

void prepare_launch(SandboxSpec& spec, const Caller& caller) {
  if (const std::string agent = caller.variable(hook_variable); !agent.empty()) {
    // Nobody would miss these, and a line about them would go to the model.
    for (const std::string_view pattern : split(agent_hook_named(agent).own_variables, ' '))
      std::erase_if(spec.withheld,
                    [pattern](const std::string& name) { return glob_matches(pattern, name); });
  }
  if (!is_shell_with_script(spec.argv)) return;
  const bool tells_cd = !caller.variable(hook_cd_variable).empty();
  spec.argv = argv_for_script(spec.argv, tells_cd ? std::optional(hook_cd_descriptor) : std::nullopt);
}

}  // namespace sbx
