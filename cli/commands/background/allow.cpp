#include <nlohmann/json.hpp>
#include "cli/commands.hpp"
#include "cli/commands/audit/filters.hpp"
#include "cli/commands/audit/run_text.hpp"
#include "cli/output/print.hpp"
#include "core/approval/allowlist_control.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/session/sessions.hpp"
#include "policy/config/load.hpp"

namespace sbx {
namespace {

// A set's hosts, or the one. Throws for what a new run would be refused.
Strings hosts_meant_by(const std::string& written, const Caller& caller) {
  const PolicyRequest request{.flags = {{"network.allow", written, "sbx allow"}}};
  const NetworkPolicy network = load_policy(request, caller, {.directory = "/"}).network;
  const auto is_ours = [](const Setting<std::string>& entry) { return entry.origin.layer == Layer::flag; };
  if (std::ranges::any_of(network.http, is_ours))
    throw Error("rules for requests cannot be added to a live run",
                "start it again with --allow-host " + written);
  Strings hosts;
  for (const Setting<std::string>& host : network.allow) {
    if (is_ours(host)) hosts.push_back(host.value);
  }
  return hosts;
}

// The runs that may have the allowlist: that of REFERENCE itself, and that of its session's keeper.
Strings holders_of_allowlist(const std::string& reference, const Caller& caller) {
  const std::vector<session::from_keeper::Description> sessions = session::live_sessions(caller.state_dir);
  for (const auto& live : sessions) {
    if (live.name == reference && contains(current_workspace(caller), live.workspace)) return {live.run};
  }
  const LogReader log(audit_directory(caller));
  const Json run = log.run(resolve_run(log, reference, caller));
  Strings holders{text_field(run, "id")};
  for (const auto& live : sessions) {
    if (live.name == text_field(run, "session") && live.workspace == text_field(run, "workspace"))
      holders.push_back(live.run);
  }
  return holders;
}

// Gives the run that has taken it.
std::string add_host(const std::string& host, const Strings& holders, const Caller& caller) {
  for (const std::string& run : holders) {
    const std::optional<std::string> obstacle = AllowlistControl::request(caller.state_dir, run, host);
    if (!obstacle) continue;
    if (obstacle->empty()) return run;
    throw Error(
        cat(host, " was not added: ", *obstacle),
        mentions(*obstacle, "deny") ? "" : "start the run again with --allow-host " + shell_quote(host));
  }
  throw Error("that run has ended, or has no allowlist",
              "start it with --allow-host, or with --net allowlist or --net ask to add hosts later");
}

Command::Work prepare_allow(const Arguments& arguments) {
  return [arguments] {
    const Caller caller = current_caller();
    const Strings hosts = hosts_meant_by(arguments.operands[1], caller);
    const Strings holders = holders_of_allowlist(arguments.operands[0], caller);
    std::string run;
    for (const std::string& host : hosts) run = add_host(host, holders, caller);
    if (arguments.has("json")) {
      print(to_json_line({{"run", run}, {"hosts", hosts}}) + '\n');
    } else {
      note(cat("run ", short_id(run), " may now reach ", join(hosts, ", ")));
    }
    return exit_code::yes;
  };
}

}  // namespace

const Command allow_command{.name = "allow",
                            .summary = "add a host to the allowlist of a live run or its session",
                            .operands = "RUN HOST[:PORT]",
                            .options = [] { return std::vector{json_option}; },
                            .prepare = prepare_allow};

}  // namespace sbx
