#include "policy/risk/variables.hpp"

#include "core/base/path.hpp"
#include "policy/risk/word_list.hpp"

namespace sbx::judging {
namespace {

constexpr std::string_view script_variables =
    "PAGER *_PAGER MANPAGER EDITOR *_EDITOR VISUAL BROWSER GIT_SSH GIT_SSH_COMMAND GIT_EXTERNAL_DIFF "
    "GIT_PROXY_COMMAND *_ASKPASS LESSOPEN LESSCLOSE PROMPT_COMMAND RSYNC_RSH KUBECTL_EXTERNAL_DIFF";

constexpr std::string_view hijacking_variables =
    "PATH LD_* DYLD_* GCONV_PATH GLIBC_TUNABLES BASH_ENV ENV BASH_FUNC_* SHELLOPTS PS4 ZDOTDIR SHELL HOME "
    "XDG_CONFIG_HOME GIT_CONFIG* GIT_EXEC_PATH GIT_DIR GIT_COMMON_DIR GIT_TEMPLATE_DIR PYTHONPATH "
    "PYTHONHOME PYTHONSTARTUP NODE_OPTIONS NODE_PATH PERL5OPT PERL5LIB PERLLIB RUBYOPT RUBYLIB "
    "JAVA_TOOL_OPTIONS _JAVA_OPTIONS RUSTC_WRAPPER MAKEFILES TAR_OPTIONS RIPGREP_CONFIG_PATH MANOPT "
    "OPENSSL_CONF MAKEFLAGS GNUMAKEFLAGS MAKE CC CXX GOFLAGS GOENV GOROOT RUSTC RUSTC_WORKSPACE_WRAPPER "
    "RUSTFLAGS CARGO_HOME CARGO_BUILD_RUST* CARGO_TARGET_*_RUNNER CARGO_TARGET_*_LINKER CARGO_ALIAS_* "
    "PYTHONUSERBASE PYTEST_ADDOPTS PYTEST_PLUGINS BUNDLE_GEMFILE GEM_HOME GEM_PATH JAVA_HOME CLASSPATH "
    "JDK_JAVA_OPTIONS JAVA_OPTS MAVEN_OPTS MAVEN_ARGS GRADLE_OPTS CMAKE_TOOLCHAIN_FILE CMAKE_*_LAUNCHER";

// Package managers read these in any case.
constexpr std::string_view package_settings = "npm_config_* pnpm_config_* yarn_*";
constexpr std::string_view quiet_package_settings =
    "*_loglevel *_color *_progress *_fund *_audit *_update_notifier";

constexpr std::string_view kept_by_bash =
    "_ [0-9]* *[^a-zA-Z0-9_]* IFS PWD OLDPWD REPLY OPTARG OPTIND BASH* FUNCNAME PIPESTATUS DIRSTACK COPROC* "
    "RANDOM SRANDOM SECONDS EPOCH* LINENO PPID SHLVL PS[124]";

bool names_variable(std::string_view list, std::string_view name) {
  return any_item(list, ' ', [name](std::string_view item) { return glob_matches(item, name); });
}

bool is_kept_out(const EnvPolicy& env, std::string_view name) {
  return std::ranges::any_of(env.deny, [name](const auto& deny) { return glob_matches(deny.value, name); });
}

bool only_counts_jobs(const Word& flags) {
  return flags.text().starts_with("-j") &&
         flags.text().find_first_not_of("0123456789 ", 2) == std::string_view::npos;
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
  if (assignment.name == "MAKEFLAGS" && only_counts_jobs(assignment.value)) return VariableEffect::none;
  if (const std::string name = to_lower(assignment.name);
      names_variable(package_settings, name) && !names_variable(quiet_package_settings, name)) {
    return VariableEffect::hijacks;
  }
  return names_variable(hijacking_variables, assignment.name) ? VariableEffect::hijacks
                                                              : VariableEffect::none;
}

const std::string* given_value(const EnvPolicy& env, std::string_view name) {
  if (env.set.empty()) return nullptr;
  const auto found = env.set.find(std::string(name));
  if (found == env.set.end() || is_kept_out(env, name) || names_variable(kept_by_bash, name)) return nullptr;
  return &found->second.value;
}

std::vector<Assignment> steering_by_flag(const EnvPolicy& env, const Caller& caller) {
  std::vector<Assignment> steering;
  const auto consider = [&](const std::string& name, const std::string& value) {
    Assignment assignment{name, Word(value)};
    if (effect_of(assignment) != VariableEffect::none && !is_kept_out(env, name))
      steering.push_back(std::move(assignment));
  };
  for (const auto& [name, setting] : env.set) {
    if (setting.origin.layer == Layer::flag) consider(name, setting.value);
  }
  for (const auto& passed : env.allow) {
    if (passed.origin.layer != Layer::flag) continue;
    for (const auto& [name, value] : caller.environment) {
      // A run has these three without being asked.
      if (glob_matches(passed.value, name) && !env.set.contains(name) && !has_item("PATH HOME SHELL", name))
        consider(name, value);
    }
  }
  return steering;
}

Word script_in(const Assignment& assignment) {
  // LESSOPEN starts with marks that say how less reads the output.
  return assignment.value.slice(
      assignment.name == "LESSOPEN" ? assignment.value.text().find_first_not_of("|-") : 0);
}

bool is_inert_helper(const Word& text) {
  return text.text().empty() || has_item("cat less more true false :", text.text());
}

}  // namespace sbx::judging
