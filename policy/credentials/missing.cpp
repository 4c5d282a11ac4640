#include "policy/credentials/missing.hpp"

#include <algorithm>

#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/net/host_rules.hpp"
#include "policy/credentials/stored_logins.hpp"
#include "policy/tools/tools.hpp"

namespace sbx {
namespace {

// HOST or HOST:PORT. Empty if it connects to none.
std::string destination_of_ssh(const Strings& argv) {
  constexpr std::string_view options_with_values = "BbcDEeFIiJLlmOoPpQRSWw";
  std::string port;
  for (std::size_t at = 1; at < argv.size(); ++at) {
    const std::string& word = argv[at];
    if (word == "-G" || word == "-V") break;
    if (!word.starts_with('-')) {
      const std::string host = word.substr(word.rfind('@') + 1);
      return port.empty() || port == "22" ? host : cat(host, ':', port);
    }
    const std::size_t option = word.find_first_of(options_with_values);
    if (option == std::string::npos) continue;
    const std::string value = option + 1 < word.size() ? word.substr(option + 1)
                              : ++at < argv.size()     ? argv[at]
                                                       : "";
    if (word[option] == 'p') port = value;
  }
  return {};
}

bool is_lent(const SettingList& hosts, std::string_view host) {
  return std::ranges::any_of(hosts, [host](const auto& one) {
    return one.value == host || one.value == cat(host, ":22") || one.value == cat(host, ":443");
  });
}

bool has_secret(const SandboxSpec& spec, const std::string& host) {
  return is_lent(spec.network.login, host) || std::ranges::any_of(spec.secrets, [&host](const auto& secret) {
           return is_lent(secret.second.hosts, host);
         });
}

Notice login_notice(std::string_view program, const std::string& host, const SandboxSpec& spec) {
  return {"missing-credential",
          cat(shell_quote(program), " has no login to ", shell_quote(host),
              " in the sandbox; if it needs yours, add --login ", shell_quote(host),
              spec.network.mode.value == NetworkMode::open ? ", with --allow-host '*' in place of --net open"
                                                           : "")};
}

}  // namespace

Notices advice_on_credentials(const SandboxSpec& spec, const Caller& caller, const ExecTrail& trail) {
  if (trail.empty()) return {};
  // Had the login worked, git would have gone on to other programs.
  const ExecCall& last = trail.back();
  const std::string_view program = base_name(last.path);
  if (const std::string host = program == "ssh" ? destination_of_ssh(last.argv) : "";
      net::is_host_pattern(to_lower(host)) && !is_lent(spec.ssh_hosts, host))
    return {{"missing-credential", cat("ssh has no key in the sandbox; --ssh ", host,
                                       " allows that host, and logs in through your agent")}};
  if (program == "ssh-add" && !spec.socket_request)
    return {{"missing-credential",
             "ssh-add cannot reach your agent; --ssh HOST gives the command one for that host"}};
  if (find_exec({last}, "gpg -bsau,gpgsm -bsau,ssh-keygen -Y sign git") != nullptr && !spec.socket_request)
    return {{"missing-credential", "git has no key to sign with in the sandbox; add --sign"}};
  const bool may_lack_login =
      spec.network.mode.value != NetworkMode::off || find_exec(trail, "git push") != nullptr;
  for (const Url& url : program.starts_with("git-remote-http") && may_lack_login ? urls_in(last.argv.back())
                                                                                 : std::vector<Url>()) {
    if (!has_secret(spec, std::string(url.host))) return {login_notice("git", std::string(url.host), spec)};
  }
  Notices notices;
  for (const tools::Tool& tool : tools::known_tools()) {
    const ExecCall* call = find_exec(trail, tool.downloading_commands);
    if (call == nullptr) continue;
    const bool is_npms = tool.name == "pnpm" || tool.name == "yarn";
    for (const StoredLogin& login : stored_logins(HomePaths(caller), spec)) {
      const bool is_tools = login.tool == (is_npms ? "npm" : tool.name == "uv" ? "python" : tool.name);
      constexpr std::size_t most = 3;
      if (is_tools && !has_secret(spec, login.host) && notices.size() < most)
        notices.push_back(login_notice(base_name(call->path), login.host, spec));
    }
  }
  return notices;
}

}  // namespace sbx
