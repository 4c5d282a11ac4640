#include <sys/prctl.h>

#include "cli/arguments/parse.hpp"
#include "cli/commands.hpp"
#include "cli/mcp/server.hpp"
#include "core/base/digest.hpp"
#include "core/changes/box/box.hpp"
#include "core/net/address.hpp"
#include "core/sys/caller.hpp"

namespace sbx {
namespace {

std::vector<Option> mcp_options() {
  std::vector<Option> options = policy_options();
  options.insert(options.end(), {{"box", "BOX", "keep the agent's changes in this box"},
                                 {"http", "", "serve HTTP on the loopback, instead of stdin and stdout"},
                                 {"port", "PORT", "for --http (default: any free one)"}});
  return options;
}

Command::Work prepare_mcp(const Arguments& arguments) {
  const std::string named =
      arguments.value("port").value_or(arguments.operands.empty() ? "0" : arguments.operands[0]);
  const int port = net::parse_port(named).value_or(0);
  if (port == 0 && named != "0") throw bad_value("port", named, "give a number up to 65535");
  if (port != 0 && !arguments.has("http")) throw Error("a port goes with --http", "add that");
  if (arguments.has("box")) box::check_box_name(*arguments.value("box"));
  return [arguments, port] {
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGCHLD, SIG_DFL);
    ::prctl(PR_SET_DUMPABLE, 0);
    Caller caller = current_caller();
    const std::string given = caller.variable("SBX_MCP_TOKEN");
    // Even a policy that passes every variable must not pass this one.
    caller.environment.erase("SBX_MCP_TOKEN");
    const mcp::ServerContext context(std::move(caller), arguments);
    mcp::Server server(context, mcp::served_tools(context));
    if (arguments.has("http"))
      mcp::serve_http(server, port, given.empty() ? random_hex(24) : given, given.empty());
    mcp::serve_stdio(server);
    return exit_code::yes;
  };
}

}  // namespace

const Command mcp_command{.name = "mcp",
                          .summary = "serve sandboxed commands and files to a coding agent",
                          .operands = "[PORT]",
                          .options = mcp_options,
                          .prepare = prepare_mcp};

}  // namespace sbx
