#include "policy/sandbox/agent_files.hpp"

#include <fcntl.h>

#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/sys/beneath.hpp"
#include "core/sys/files.hpp"
#include "policy/config/inside_agent.hpp"
#include "policy/settings/agent_settings.hpp"
#include "policy/tools/tools.hpp"

namespace sbx {
namespace {

void copy_agent_settings(const Extras& extras, SandboxSpec& spec, const tools::KeysOfFile& settings,
                         const Redactor& redactor) {
  ViewBuilder& view = extras.view;
  const std::optional<std::string> source = extras.home.locate(settings.file);
  const ResolvedPath file = source ? view.resolve(*source) : ResolvedPath();
  const std::string inside = join_path(spec.home.path, settings.file);
  if (!file.found() || view.covers(inside)) return;
  const std::string shown = shell_quote(*source);
  if (!extras.is_within_ceiling(file.path) || view.is_denied(file.path, false) ||
      view.passes_writable_link(file)) {
    spec.notices.push_back(cat("the agent goes without ", shown, ", which the policy does not let sbx show"));
    return;
  }
  const std::optional<std::string> text = read_file(file.path, 64 << 20);
  auto clean = text ? clean_agent_settings(settings.file, *text, settings.keys, redactor) : std::nullopt;
  if (!clean)
    throw Error(cat("cannot understand the agent's settings in ", shown),
                cat("mend that file, or go without it by --deny ", shown));
  if (!clean->dropped.empty())
    spec.notices.push_back(cat("the agent's copy of ", shown, " lacks ", some_of(clean->dropped),
                               ", which may be secret; name a variable there, and add --secret NAME@HOST"));
  view.offer_stand_in({.path = inside, .content = std::move(clean->text), .is_writable = true});
}

// Entry by entry, so that the agent can add its own beside them, and a link leads to its target.
void show_agent_files(const Extras& extras, const SandboxSpec& spec, std::string_view pattern) {
  const std::string_view directory = parent_path(pattern);
  const std::string source = extras.home.locate(directory).value_or("");
  for (const DirectoryEntry& entry : list_directory(source)) {
    if (!glob_matches(base_name(pattern), entry.name)) continue;
    const ResolvedPath target = extras.view.resolve(join_path(source, entry.name));
    const std::string inside = cat(spec.home.path, '/', directory, '/', entry.name);
    if (!extras.offer(target) || inside == join_path(source, entry.name)) continue;
    extras.view.add_links({{inside, target.path}});
  }
}

std::span<const std::string_view> state_of_tools_and_agents() {
  static const std::vector<std::string_view> names = [] {
    std::vector<std::string_view> list;
    std::ranges::copy(tools::all<&tools::Tool::state>(), std::back_inserter(list));
    for (const tools::Agent& agent : tools::known_agents())
      std::ranges::copy(split(agent.state, ' '), std::back_inserter(list));
    return list;
  }();
  return names;
}

}  // namespace

void add_agent_files(const Extras& extras, SandboxSpec& spec, const tools::Agent& agent) {
  spec.tool_state = state_of_tools_and_agents();
  const Redactor redactor(spec.host_environment, {});
  for (const tools::KeysOfFile& settings : tools::keys_of_files(agent.settings))
    copy_agent_settings(extras, spec, settings, redactor);
  for (const std::string_view pattern : split(agent.shown, ' ')) show_agent_files(extras, spec, pattern);
  extras.offer(real_path("/proc/self/exe").value_or("/"));
  extras.view.offer_stand_in({.path = config::agent_mark, .content = cat(agent.name, '\n')});
}

void make_project_file(const tools::Agent& agent, const std::string& workspace) {
  if (agent.project_file.empty() || workspace.empty()) return;
  const Fd directory = open_without_links(AT_FDCWD, join_path(workspace, parent_path(agent.project_file)));
  const Fd file(::openat(directory.get(), std::string(base_name(agent.project_file)).c_str(),
                         O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  if (file) write_all(file.get(), agent.project_files_text);
}

}  // namespace sbx
