#include "cli/commands/audit/wrapped_command.hpp"

#include <re2/re2.h>

#include "core/base/path.hpp"

namespace sbx {
namespace {

std::optional<std::string> unwrap_claudes(const std::string& text) {
  if (!text.ends_with("-cwd")) return std::nullopt;
  static const RE2 form(R"re((?s).*?&& eval '((?:[^']|'"'"')*)'(?: < /dev/null)? && pwd -P >\| \S+-cwd)re",
                        RE2::Latin1);
  std::string quoted;
  return RE2::FullMatch(text, form, &quoted) ? std::optional(replace_all(quoted, R"('"'"')", "'"))
                                             : std::nullopt;
}

std::optional<std::string> unwrap_geminis(const std::string& text) {
  if (!text.ends_with("$__code")) return std::nullopt;
  static const RE2 form(
      R"re((?s)shopt [\w -]+; _bgpids_file=\S+\n\(\n +trap [^\n]* EXIT\n(.*)\n\)\n__code=\$\?\nexit \$__code)re",
      RE2::Latin1);
  std::string script;
  return RE2::FullMatch(text, form, &script) ? std::optional(script) : std::nullopt;
}

}  // namespace

std::optional<std::string> script_within_wrapper(const Strings& argv) {
  if (argv.size() < 3 || argv[1] != "-c" || !contains(std::array{"bash", "zsh"}, base_name(argv[0])))
    return std::nullopt;
  if (argv.size() != (argv[2] == "-l" ? 4 : 3)) return std::nullopt;
  const std::optional<std::string> script = unwrap_claudes(argv.back());
  return script ? script : unwrap_geminis(argv.back());
}

}  // namespace sbx
