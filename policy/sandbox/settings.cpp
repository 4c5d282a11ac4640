#include "policy/sandbox/settings.hpp"

#include <unistd.h>
#include <set>
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/redact/redactor.hpp"
#include "core/sys/files.hpp"
#include "core/sys/program.hpp"
#include "policy/sandbox/environment.hpp"
#include "policy/sandbox/glob_walk.hpp"
#include "policy/settings/clean_settings.hpp"
#include "policy/tools/tools.hpp"

namespace sbx {
namespace {

using tools::Tool;

// Such as npm's cafile and pip's cert.
void offer_named_certificates(const Extras& extras, std::string_view text) {
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t start = line.find_first_of("~/");
    if (start == std::string_view::npos || mentions(line, "://")) continue;
    const std::string_view path = line.substr(start, line.find_first_of("\"'\r", start) - start);
    if (path.ends_with(".pem") || path.ends_with(".crt"))
      extras.offer_certificates(git::setting_path(path, extras.home.real(), "/"));
  }
}

std::optional<std::string> read_settings(const ViewBuilder& view, const ResolvedPath& file) {
  const bool is_usable = file.found() && !view.passes_writable_link(file) && !view.grants_write(file.path) &&
                         !view.is_denied(file.path, false);
  return is_usable ? read_file(file.path) : std::nullopt;
}

// Such as setup-node's `//HOST/:_authToken=${NODE_AUTH_TOKEN}`, where the command has that variable or a
// stand-in.
std::string npm_logins_by_variable(std::string_view text, const SandboxSpec& spec, const Redactor& redactor) {
  constexpr std::string_view mark = "/:_authToken=${";
  std::string lines;
  for (const std::string_view untrimmed : split(text, '\n')) {
    const std::string_view line = trim(untrimmed);
    const std::size_t at = line.find(mark);
    if (at == std::string_view::npos || !line.starts_with("//") || !line.ends_with('}')) continue;
    const std::string name(line.substr(at + mark.size(), line.size() - at - mark.size() - 1));
    const std::string registry = cat("https:", line.substr(0, at));
    if ((spec.environment.contains(name) || spec.secrets.contains(name)) &&
        SettingsCleaner(redactor).clean(".npmrc", cat("registry=", registry)) ==
            cat("registry=", registry, '\n'))
      lines += cat(line, '\n');
  }
  return lines;
}

struct Cleaned {
  std::optional<std::string> text;
  bool had_secrets = false;
};

// What is missing from the copy becomes a caveat.
Cleaned cleaned(const Tool& tool, std::string_view name, const std::string& path, std::string_view text,
                const Redactor& redactor, SandboxSpec& spec) {
  SettingsCleaner cleaner(redactor);
  std::optional<std::string> clean = cleaner.clean(name, text);
  const std::string shown = shell_quote(path);
  if (!clean) {
    spec.caveats.push_back(
        {tool.commands,
         {"dropped-setting",
          cat(shown, " is left out, since sbx cannot tell its secrets from the rest; mend it, or add --read ",
              shown)}});
  } else if (!cleaner.spoiled().empty()) {
    spec.caveats.push_back({tool.commands, notice_of_spoiled(cleaner.spoiled(), path)});
  }
  const bool had_secrets = !clean || cleaner.has_found_secrets();
  return {std::move(clean), had_secrets};
}

// The system's, and those of the toolchains on PATH or in home. One without secrets is left as it is.
void clean_installed_settings(const Extras& extras, SandboxSpec& spec, const Redactor& redactor) {
  std::set<std::string> on_path{"/"};
  const std::string search_path = search_path_of(spec.environment);
  for (const std::string_view directory : split(search_path, ':')) {
    if (directory.starts_with('/') && base_name(directory) == "bin") on_path.emplace(parent_path(directory));
  }
  std::set<std::string> done;
  for (const Tool& tool : tools::known_tools()) {
    if (tool.installed_settings.empty()) continue;
    Strings patterns;
    for (const std::string_view name : split(tool.installations, ' ')) {
      if (const auto path = extras.home.locate(name.substr(0, name.find('/'))))
        patterns.push_back(join_path(escape_glob(parent_path(*path)), name));
    }
    std::set<std::string> roots = on_path;
    for (const GlobMatches& matches : expand_globs(patterns))
      roots.insert(matches.paths.begin(), matches.paths.end());
    for (const std::string& root : roots) {
      for (const std::string_view name : split(tool.installed_settings, ' ')) {
        const std::string path = join_path(root, name);
        const ResolvedPath file =
            ::access(path.c_str(), R_OK) == 0 ? extras.view.resolve(path) : ResolvedPath();
        if (!file.found() || !extras.view.covers(file.path) || !done.insert(file.path).second) continue;
        const std::optional<std::string> text = read_settings(extras.view, file);
        const Cleaned clean = text ? cleaned(tool, name, file.path, *text, redactor, spec) : Cleaned();
        if (clean.had_secrets)
          extras.view.offer_stand_in(
              {.path = file.path, .content = clean.text.value_or(""), .hides_secrets = true});
      }
    }
  }
}

// Each ends its shell's start-up, and runs before each prompt, since themes make theirs anew.
constexpr std::pair<std::string_view, std::string_view> prompts[] = {
    {".bashrc",
     R"sh(__sbx_prompt() { local status=$?; [[ $PS1 == *'(sbx) '* ]] || PS1="(sbx) $PS1"; return $status; }
PROMPT_COMMAND=${PROMPT_COMMAND:+$PROMPT_COMMAND$'\n'}__sbx_prompt)sh"},
    {".zshrc", R"sh(__sbx_prompt() { [[ $PROMPT == *'(sbx) '* ]] || PROMPT="(sbx) $PROMPT" }
precmd_functions+=(__sbx_prompt))sh"},
    {".config/fish/config.fish", R"sh(functions --copy fish_prompt __sbx_prompt
function fish_prompt; set -l lines (__sbx_prompt); printf '(sbx) '; string join \n -- $lines; end)sh"}};

// What start-up files load. Their users' own additions stay out.
constexpr std::string_view shell_frameworks[] = {
    ".config/starship.toml", ".oh-my-zsh/oh-my-zsh.sh", ".oh-my-zsh/lib", ".oh-my-zsh/plugins",
    ".oh-my-zsh/themes",     ".oh-my-zsh/tools",        ".p10k.zsh"};

}  // namespace

Notice notice_of_spoiled(const Strings& keys, const std::string& path) {
  return {"dropped-setting", cat(some_of(keys, 3), " in ", shell_quote(path),
                                 " is not whole inside, since it may hold a secret; to show that file with "
                                 "all its secrets, add --read ",
                                 shell_quote(path))};
}

std::string place_inside(std::string_view name, const SandboxSpec& spec, const ViewBuilder& view) {
  const std::optional<std::string> moved = HomePaths::moved(name, spec.environment);
  if (!moved) return join_path(spec.home.path, name);
  // $HOME may be spelled with a link.
  const std::string spelled = spec.environment.at("HOME");
  return is_within(*moved, spelled) ? join_path(spec.home.path, relative_to(*moved, spelled))
                                    : view.resolve(*moved).path;
}

void add_settings(const Extras& extras, SandboxSpec& spec,
                  const std::map<std::string_view, std::string>& defaults) {
  ViewBuilder& view = extras.view;
  const Redactor redactor(spec.host_environment, {});
  const auto add = [&](const Tool& tool, std::string_view name, bool is_extra) {
    const std::optional<std::string> source = extras.home.locate(name);
    const auto default_line = defaults.find(name);
    if (!source && default_line == defaults.end()) return;
    const ResolvedPath file = source ? view.resolve(*source) : ResolvedPath{};
    const auto text =
        is_extra && !extras.is_within_ceiling(file.path) ? std::nullopt : read_settings(view, file);
    if (!text && (default_line == defaults.end() || view.grants_write(file.path))) return;
    Cleaned clean = cleaned(tool, name, file.path, text.value_or(""), redactor, spec);
    offer_named_certificates(extras, clean.text.value_or(""));
    // The real one is covered too, wherever it shows.
    const std::string inside = place_inside(name, spec, view);
    if (text && view.covers(file.path) && (!is_extra || clean.had_secrets))
      view.offer_stand_in({.path = file.path, .content = clean.text.value_or(""), .hides_secrets = true});
    if (!clean.text || view.covers(inside)) return;
    const std::string_view line = default_line != defaults.end() ? default_line->second : std::string_view();
    if (!line.empty() && !mentions(*clean.text, line.substr(0, line.find_first_of("=:"))))
      clean.text = cat(clean.text == "{}\n" ? "" : *clean.text, line);
    if (name == ".npmrc") *clean.text += npm_logins_by_variable(text.value_or(""), spec, redactor);
    view.offer_stand_in({.path = inside, .content = std::move(*clean.text), .is_writable = true});
  };
  for (const Tool& tool : tools::known_tools()) {
    for (const std::string_view name : split(tool.cleaned_settings, ' ')) add(tool, name, false);
    for (const std::string_view name : split(tool.extra_cleaned_settings, ' ')) add(tool, name, true);
  }
  for (const std::string& path : extras.home.candidates(tools::all<&Tool::extra_settings>()))
    extras.offer(path);
  clean_installed_settings(extras, spec, redactor);
}

void protect_hook_files(ViewBuilder& view, const HomePaths& home) {
  const bool is_home_granted = view.grants_any(home.real());
  for (const auto& kind : {tools::all<&Tool::start_up_files>(), tools::all<&Tool::hook_files>()}) {
    for (const std::string_view name : kind) {
      // One may be a link into the workspace, or lie in a directory that was granted.
      const std::optional<std::string> path =
          is_home_granted ? join_path(home.real(), name) : home.locate(name);
      const ResolvedPath file = path ? view.resolve(*path) : ResolvedPath();
      if (view.grants_write(file.path))
        view.restrict(file, Access::protect, {}, ViewBuilder::Firmness::liftable);
    }
  }
}

void add_start_up_files(const Extras& extras, const SandboxSpec& spec, const Policy& policy) {
  Redactor redactor(spec.host_environment, policy.audit.redact);
  for (const auto& [name, value] : spec.host_environment) {
    if (is_kept_out(name, policy)) redactor.learn(value);
  }
  std::map<std::string, std::string> files;
  Strings names{".config/fish/config.fish"};
  for (const std::string_view name : tools::all<&Tool::start_up_files>()) names.emplace_back(name);
  for (const char* directory : {".config/fish/conf.d", ".config/fish/functions"}) {
    const std::string path =
        base_name(spec.argv[0]) == "fish" ? extras.home.locate(directory).value_or("") : "";
    for (const DirectoryEntry& entry : list_directory(path))
      names.push_back(join_path(directory, entry.name));
  }
  const auto zsh_directory = spec.host_environment.find("ZDOTDIR");
  for (const std::string& name : names) {
    const bool is_moved = name.starts_with(".z") && zsh_directory != spec.host_environment.end();
    const ResolvedPath file =
        extras.view.resolve(is_moved ? absolute_path(name, absolute_path(zsh_directory->second, "/"))
                                     : extras.home.locate(name).value_or("/"));
    if (const auto text =
            extras.is_within_ceiling(file.path) ? read_settings(extras.view, file) : std::nullopt)
      files[name] = script_without_credentials(*text, redactor);
  }
  for (const auto& [name, script] : prompts) files[std::string(name)] += cat('\n', script, '\n');
  for (auto& [name, content] : files) {
    const std::string inside = join_path(spec.home.path, name);
    if (!extras.view.covers(inside))
      extras.view.offer_stand_in({.path = inside, .content = std::move(content), .is_writable = true});
  }
  for (const std::string& path : extras.home.candidates(shell_frameworks)) extras.offer(path);
}

}  // namespace sbx
