#include "policy/risk/variables.hpp"

#include "core/base/glob.hpp"
#include "policy/risk/word_list.hpp"

namespace sbx::judging {
namespace {

constexpr std::string_view script_variables =
    "PAGER *_PAGER MANPAGER EDITOR *_EDITOR VISUAL BROWSER GIT_SSH GIT_SSH_COMMAND GIT_EXTERNAL_DIFF "
    "GIT_PROXY_COMMAND *_ASKPASS LESSOPEN LESSCLOSE PROMPT_COMMAND RSYNC_RSH KUBECTL_EXTERNAL_DIFF";

constexpr std::string_view hijacking_variables =
    "PATH LD_* DYLD_* GCONV_PATH GLIBC_TUNABLES BASH_ENV ENV BASH_FUNC_* SHELLOPTS PS4 ZDOTDIR SHELL HOME "
    "XDG_CONFIG_HOME GIT_CONFIG* GIT_EXEC_PATH GIT_DIR GIT_COMMON_DIR GIT_TEMPLATE_DIR PYTHONPATH PYTHONHOME "
    "PYTHONSTARTUP NODE_OPTIONS NODE_PATH PERL5OPT PERL5LIB PERLLIB RUBYOPT RUBYLIB JAVA_TOOL_OPTIONS "
    "_JAVA_OPTIONS RUSTC_WRAPPER MAKEFILES TAR_OPTIONS RIPGREP_CONFIG_PATH MANOPT OPENSSL_CONF";

bool names_variable(std::string_view list, std::string_view name) {
  return any_item(list, ' ', [name](std::string_view item) { return glob_matches(item, name); });
}

}  // namespace

VariableEffect effect_of(const Assignment& assignment) {
  if (names_variable(script_variables, assignment.name)) {
    return is_inert_helper(assignment.value) ? VariableEffect::none : VariableEffect::runs_script;
  }
  // ENV names a start-up file to sh, but far more often a stage such as "test".
  if (assignment.name == "ENV" && assignment.value.is_known() &&
      assignment.value.text().find_first_of("/.$`") == std::string_view::npos) {
    return VariableEffect::none;
  }
  return names_variable(hijacking_variables, assignment.name) ? VariableEffect::hijacks
                                                              : VariableEffect::none;
}

bool is_inert_helper(const Word& text) {
  return text.text().empty() || has_item("cat less more true false :", text.text());
}

}  // namespace sbx::judging
