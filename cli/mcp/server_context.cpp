#include "cli/mcp/server_context.hpp"

#include "cli/options.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/base/path.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/files.hpp"
#include "core/sys/seccomp.hpp"
#include "policy/config/inside_agent.hpp"

namespace sbx::mcp {

ServerContext::ServerContext(Caller caller, Arguments options)
    : caller_(std::move(caller)), options_(std::move(options)) {
  options_.operands.clear();
  for (const char* own : {"http", "port"}) options_.options.erase(own);
  place_ = PolicyPlanner(caller_, plan_request_from(options_)).find_place();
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
  adapt_to_outer_sandbox();
  const Policy loaded = policy();
  redactor_ = redactor_for(loaded, caller_);
  for (const std::string& notice : loaded.notices) warn(redacted(notice));
}

// An allowlist needs the one listener to system calls, which the outer sandbox has taken.
void ServerContext::adapt_to_outer_sandbox() {
  is_inside_sbx_ =
      config::is_inside_agent() || (!caller_.variable("SBX_RUN_ID").empty() && !can_have_listener());
  if (!is_inside_sbx_ || policy().network.mode.value != NetworkMode::allowlist) return;
  const bool is_bounded = contains(std::array{"allowlist", "off"}, caller_.variable("SBX_NETWORK"));
  options_.options.erase("allow-host");
  options_.options["net"] = {is_bounded ? "open" : "off"};
  caveat_ = cat(
      "this server runs inside another sbx, where it cannot keep an allowlist of its own, so its commands ",
      is_bounded ? "reach what the outer sandbox may" : "have no network",
      "; give --allow-host to the outer one");
  warn(caveat_);
}

Policy ServerContext::policy() const {
  return PolicyPlanner(caller_, plan_request_from(options_)).load_policy(place_);
}

RunRequest ServerContext::request_for(Strings argv) const {
  Arguments arguments = options_;
  arguments.operands = std::move(argv);
  RunRequest request = request_from(arguments, caller_);
  request.via = "mcp";
  request.wants_record = true;
  return request;
}

RunRequest ServerContext::request_for_script(const std::string& script) const {
  return request_for(request_from({{{"command", {script}}}}, caller_).argv);
}

PolicyPlanner ServerContext::planner_for(const RunRequest& request, const std::string& directory) const {
  PlanRequest wanted = plan_request_from(options_, request.argv);
  wanted.is_script = true;
  wanted.directory = absolute_path(directory, place_.directory);
  wanted.flags_directory = place_.directory;
  return {caller_, std::move(wanted)};
}

std::string ServerContext::command_line_for(const RunRequest& request) const {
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
  if (request.shares_sandbox) words.push_back("--session=" + request.session);
  for (const auto& [name, value] : request.tags) words.push_back(cat("--tag=", name, '=', value));
  words.push_back("--command=" + request.argv.back());
  // Plain single quotes, which every shell reads alike.
  for (std::string& word : words)
    word = shell_quote(word) == word ? word : cat('\'', replace_all(word, "'", "'\\''"), '\'');
  return join(words, " ");
}

}  // namespace sbx::mcp
