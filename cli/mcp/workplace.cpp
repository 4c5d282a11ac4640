#include "cli/mcp/workplace.hpp"

#include "cli/options.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/base/path.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/files.hpp"

namespace sbx::mcp {

Workplace::Workplace(Caller caller, Arguments options)
    : caller_(std::move(caller)), options_(std::move(options)) {
  options_.operands.clear();
  for (const char* own : {"http", "port"}) options_.options.erase(own);
  place_ = PolicyPlanner(caller_, options_, {}).find_place();
  // Or a tool's cwd would choose it.
  if (place_.workspace.empty())
    throw Error(cat(shell_quote(place_.directory), " is not a project directory"),
                "start sbx mcp in one, or add --workspace DIR");
  options_.options["workspace"] = {place_.workspace};
  options_.options["directory"] = {place_.directory};
  if (const auto file = options_.value("policy"); file && !file->empty())
    options_.options["policy"] = {absolute_path(*file, current_directory())};
  // Unless a flag or a file of the user's has named one, or the workspace's file a stricter one.
  const Setting<std::string> profile = policy().profile;
  const bool is_projects =
      profile.origin.layer == Layer::workspace_file && contains(std::array{"default", "ci"}, profile.value);
  if (profile.origin.layer == Layer::built_in || is_projects) options_.options["profile"] = {"agent"};
  const Policy loaded = policy();
  redactor_ = redactor_for(loaded, caller_);
  for (const std::string& notice : loaded.notices) warn(redacted(notice));
}

std::string Workplace::path_named(const std::string& path) const {
  if (is_within(path, "~")) return join_path(caller_.home, relative_to(path, "~"));
  return path.starts_with('/') ? path : join_path(place_.directory, path);
}

Policy Workplace::policy() const { return PolicyPlanner(caller_, options_, {}).load_policy(place_); }

FileView Workplace::files() const {
  return PolicyPlanner(caller_, options_, {"true"}).describe_sandbox(policy(), place_).files;
}

RunRequest Workplace::request_for(Strings argv) const {
  Arguments arguments = options_;
  arguments.operands = std::move(argv);
  RunRequest request = request_from(arguments, caller_);
  request.via = "mcp";
  request.wants_record = true;
  return request;
}

RunRequest Workplace::request_for_script(const std::string& script) const {
  return request_for(request_from({{{"command", {script}}}}, caller_).argv);
}

PolicyPlanner Workplace::planner_for(const RunRequest& request, const std::string& directory) const {
  Arguments arguments = options_;
  arguments.options["command"] = {request.argv.back()};
  arguments.options["directory"] = {absolute_path(directory, place_.directory)};
  return {caller_, std::move(arguments), request.argv, place_.directory};
}

std::string Workplace::command_line_for(const std::string& script) const {
  Strings words{real_path("/proc/self/exe").value_or("sbx"), "run"};
  // The agent's shell may have other variables than the server.
  if (const std::string file = caller_.variable("SBX_POLICY"); !file.empty() && !options_.has("policy"))
    words.push_back("--policy=" + absolute_path(file, place_.directory));
  if (!caller_.variable("SBX_STATE_DIR").empty())
    words.insert(words.begin(), {"env", "SBX_STATE_DIR=" + caller_.state_dir});
  const std::vector<Option> known = policy_options();
  for (const auto& [name, values] : options_.options) {
    const auto option = std::ranges::find(known, name, &Option::name);
    for (const std::string& value : values)
      words.push_back(option != known.end() && option->value.empty() ? "--" + name
                                                                     : cat("--", name, '=', value));
  }
  words.push_back("--command=" + script);
  // Plain single quotes, which every shell reads alike.
  for (std::string& word : words)
    word = shell_quote(word) == word ? word : cat('\'', replace_all(word, "'", "'\\''"), '\'');
  return join(words, " ");
}

}  // namespace sbx::mcp
