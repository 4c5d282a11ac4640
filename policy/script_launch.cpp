#include "policy/script_launch.hpp"

namespace sbx {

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

}  // namespace sbx
