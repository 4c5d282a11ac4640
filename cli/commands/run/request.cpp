#include "cli/commands/run/request.hpp"

#include "cli/arguments/values.hpp"
#include "cli/planner.hpp"
#include "core/base/escape.hpp"
#include "core/box/box.hpp"
#include "core/sys/program.hpp"

namespace sbx {
namespace {

Strings argv_from(const Arguments& arguments, const Caller& caller) {
  const std::optional<std::string> script = arguments.value("command");
  if (script && !arguments.operands.empty())
    throw Error("both -c and a program were given", "give one; quote the whole script");
  if (!script && arguments.operands.empty())
    throw Error("no command was given", "write sbx run -- PROGRAM [ARG...], or sbx run -c SCRIPT");
  if (!script) return arguments.operands;
  Strings argv{find_program("bash", search_path_of(caller.environment), "/") ? "bash" : "sh", "-c", *script};
  // The shell would take it for options, and what was judged would not be what runs.
  if (script->starts_with('-') || script->starts_with('+')) argv.insert(argv.end() - 1, "--");
  return argv;
}

}  // namespace

std::vector<Option> command_options() {
  std::vector<Option> options{{"command", "SCRIPT", "run this script with bash, instead of a program", 'c'}};
  for (const Option& option : policy_options()) options.push_back(option);
  options.push_back({"approve", "", "say yes, if the policy would ask"});
  return options;
}

RunRequest request_from(const Arguments& arguments, const Caller& caller) {
  RunRequest request{.argv = argv_from(arguments, caller),
                     .name = arguments.value("name").value_or(""),
                     .approve = arguments.has("approve")};
  if (arguments.has("name") && (request.name.empty() || request.name == "last")) {
    throw Error(cat(shell_quote(request.name), " cannot name a run"), "give --name another");
  }
  for (const std::string& tag : arguments.all("tag")) {
    const std::size_t equals = tag.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw Error(cat("--tag ", shell_quote(tag), " has no key and value"), "write --tag KEY=VALUE");
    request.tags[tag.substr(0, equals)] = tag.substr(equals + 1);
  }
  request.explain = arguments.has("explain");
  constexpr std::pair<const char*, const char*> contradictions[] = {
      {"review", "box"},   {"review", "retries"}, {"host", "review"}, {"host", "box"},
      {"host", "explain"}, {"host", "backend"},   {"host", "dry-run"}};
  for (const auto& [one, other] : contradictions) {
    if (arguments.has(one) && arguments.has(other))
      throw Error(cat("both --", one, " and --", other, " were given"), "give one");
  }
  if (arguments.has("pty") && !arguments.has("detach"))
    throw Error("--pty goes with --detach", "a run in the foreground has your terminal");
  request.on_host = arguments.has("host");
  request.is_background = arguments.has("detach");
  const std::int64_t retries = count_from(arguments, "retries", "give a number from 0 to 1000").value_or(0);
  if (retries > 1000) throw Error("--retries is too large", "give a number from 0 to 1000");
  request.retries = static_cast<unsigned>(retries);
  if (arguments.has("review")) request.holding = Holding::review;
  if (arguments.has("box")) {
    request.holding = Holding::named;
    box::check_box_name(request.box = *arguments.value("box"));
  }
  return request;
}

}  // namespace sbx
