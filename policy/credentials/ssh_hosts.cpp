#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/net/host_rules.hpp"
#include "core/sys/files.hpp"
#include "policy/credentials/lender.hpp"

namespace sbx {
namespace {

// What the caller's ssh config says of one host, as ssh itself reads it.
class SshSettings {
 public:
  SshSettings(Lender& lender, const std::string& alias)
      : lender_(lender), accounts_home_(account_of(lender.caller.uid).value_or(Account()).home) {
    // ssh looks in the account's home, but everything else here goes by $HOME.
    const std::string config = join_path(lender.caller.home, ".ssh/config");
    const bool is_moved = lender.caller.home != accounts_home_;
    const HostResult listed =
        lender.ask(is_moved ? Strings{"ssh", "-F", exists(config) ? config : "none", "-G", alias}
                            : Strings{"ssh", "-G", alias});
    if (!listed.has_succeeded) throw Error("ssh cannot read its config: " + listed.complaint, "mend that");
    for (const std::string_view line : split(listed.out, '\n'))
      values_[std::string(line.substr(0, line.find(' ')))].emplace_back(line.substr(line.find(' ') + 1));
  }

  std::string operator[](const std::string& key) {
    return values_[key].empty() || values_[key][0] == "none" ? "" : values_[key][0];
  }

  Strings paths(const std::string& key) {
    Strings all;
    for (const std::string& value : values_[key]) {
      for (const std::string_view word :
           key.ends_with("hostsfile") ? split(value, ' ') : std::vector<std::string_view>{value})
        all.push_back(path_of(word));
    }
    return all;
  }

  std::string agent() {
    const std::string named = (*this)["identityagent"];
    if (values_["identityagent"].empty() || named == "SSH_AUTH_SOCK")
      return lender_.caller.variable("SSH_AUTH_SOCK");
    return named.starts_with('$') ? lender_.caller.variable(named.substr(1)) : path_of(named);
  }

 private:
  std::string path_of(std::string_view word) const {
    const std::string& home = lender_.caller.home;
    for (const std::string& start : {std::string("~/"), std::string("%d/")}) {
      if (word.starts_with(start)) return join_path(home, word.substr(start.size()));
    }
    return is_within(word, join_path(accounts_home_, ".ssh"))
               ? join_path(home, relative_to(word, accounts_home_))
               : std::string(word);
  }

  Lender& lender_;
  std::string accounts_home_;
  std::map<std::string, Strings> values_;
};

// "TYPE BASE64" for each. A file that a command could have written would let it name its own server's key.
Strings known_keys_of(Lender& lender, SshSettings& settings, const std::string& name) {
  Strings known, revoked, files = settings.paths("userknownhostsfile");
  std::ranges::move(settings.paths("globalknownhostsfile"), std::back_inserter(files));
  for (const std::string& file : files) {
    if (!exists(file) || lender.draft.files.is_writable(resolve(file).path)) continue;
    const HostResult found = lender.ask({"ssh-keygen", "-F", name, "-f", file});
    for (const std::string_view line : split(found.out, '\n')) {
      std::vector<std::string_view> words = split(line, ' ');
      std::erase(words, "");
      if (words.size() > 3 && words[0] == "@revoked") revoked.push_back(cat(words[2], ' ', words[3]));
      if (words.size() > 2 && !line.starts_with('#') && !line.starts_with('@'))
        known.push_back(cat(words[1], ' ', words[2]));
    }
  }
  std::erase_if(known, [&revoked](const std::string& key) { return contains(revoked, key); });
  return known;
}

// Where the config names none, ssh would offer all that the agent holds.
Strings keys_needed(Lender& lender, SshSettings& settings, const std::string& alias) {
  Strings held = lender.keys_in_agent(lender.lent.callers_agent), named;
  const Strings files = settings.paths("identityfile");
  const auto has_file = [&files](std::string_view name) {
    return std::ranges::any_of(files, [name](const std::string& file) { return base_name(file) == name; });
  };
  if (!has_file("id_ecdsa") || !has_file("id_ecdsa_sk") || settings["identitiesonly"] == "yes") {
    for (const std::string& file : files)
      named.insert(named.end(), {lender.public_key_at(file), lender.public_key_at(file + "-cert.pub")});
    for (const std::string& file : settings.paths("certificatefile"))
      named.push_back(lender.public_key_at(file));
    const auto others =
        std::erase_if(held, [&named](const std::string& key) { return !contains(named, key); });
    if (others > 0 && settings["identitiesonly"] != "yes")
      lender.draft.caveats.push_back(
          {"ssh",
           {"refused-credential", cat("ssh is offered only the keys that your config names for ", alias,
                                      "; if it needs another, add an IdentityFile")},
           true});
  }
  if (!held.empty()) return held;
  const auto file = std::ranges::find_if(files, [](const std::string& path) { return exists(path); });
  throw Error(cat("your ssh agent holds no key for ", alias),
              cat("add it with ssh-add", file != files.end() ? ' ' + shell_quote(*file) : ""));
}

void check_within_ceiling(const NetworkPolicy& network, const std::string& alias,
                          const std::string& endpoint) {
  if (network.reachable && std::ranges::none_of(*network.reachable, [&endpoint](const std::string& bound) {
        return net::host_covers(bound, endpoint);
      }))
    throw Error(cat(alias, " leads to ", endpoint, ", which is beyond the system's ceiling"),
                "have an administrator add it to network.allow");
}

}  // namespace

std::pair<std::string, std::string> lend_ssh_login(Lender& lender, const std::string& host) {
  const std::optional<net::Authority> typed = net::split_authority(host);
  const std::string alias(typed ? typed->host : host);
  SshSettings settings(lender, alias);
  const std::string name = settings["hostname"], agent = settings.agent();
  const int port = typed && typed->port != 0 ? typed->port : net::parse_port(settings["port"]).value_or(22);
  const std::string endpoint = net::with_port(name, port);
  if (!net::is_host_pattern(endpoint) || endpoint.find_first_of("*/") != std::string::npos)
    throw Error(cat("the HostName of ", alias, " is not a host's name"), "mend your ssh config");
  check_within_ceiling(lender.policy.network, alias, endpoint);
  if (!settings["proxycommand"].empty())
    throw Error(cat(alias, " is reached by a ProxyCommand, which the sandbox does not run"),
                "use ProxyJump, with --ssh for both hosts");

  std::string& callers_agent = lender.lent.callers_agent;
  if (!lender.lent.agent.hosts.empty() && agent != callers_agent)
    throw Error(cat(alias, " has another IdentityAgent than the hosts before it"),
                "give each a run of its own");
  callers_agent = agent;
  SshHost lent{endpoint, {}, keys_needed(lender, settings, alias)};
  const std::string known_as = !settings["hostkeyalias"].empty() ? settings["hostkeyalias"]
                               : port == 22                      ? name
                                                                 : cat('[', name, "]:", port);
  Strings known = known_keys_of(lender, settings, known_as), algorithms;
  if (known.empty() && port != 22) known = known_keys_of(lender, settings, name);
  if (known.empty()) {
    throw Error(cat("known_hosts has no key of ", known_as, " itself"),
                cat("connect once outside, with `ssh -p ", port, ' ', alias, "`, and check its fingerprint"));
  }
  std::string known_hosts;
  for (const std::string& key : known) {
    lent.host_keys.push_back(public_key_in(key));
    known_hosts += cat(known_as, ' ', key, '\n');
    algorithms.push_back(key.starts_with("ssh-rsa ") ? "rsa-sha2-512,rsa-sha2-256"
                                                     : key.substr(0, key.find(' ')));
  }
  lender.lent.agent.hosts.push_back(std::move(lent));

  // The host would show a certificate, if it has one, and the agent knows only its plain keys.
  std::string config =
      cat("Host ", alias, "\n  HostKeyAlgorithms ^", join(algorithms, ","),
          "\n  UpdateHostKeys no\n  GlobalKnownHostsFile \"", lender.agent_directory, "/known_hosts\"\n");
  for (const char* key : {"hostname", "port", "user", "hostkeyalias", "proxyjump"}) {
    if (!settings[key].empty())
      config += cat("  ", key, ' ',
                    mentions(settings[key], " ") ? cat('"', settings[key], '"') : settings[key], '\n');
  }
  return {config, known_hosts};
}

// In the system's config too, which ssh reads wherever it takes home to be.
void show_ssh_settings(Lender& lender, const std::string& config, const std::string& known_hosts) {
  FileView& files = lender.draft.files;
  replace_file(join_path(lender.agent_directory, "known_hosts"), known_hosts, 0644);
  if (const auto system = real_path("/etc/ssh/ssh_config"); system && files.shows(*system))
    files.stand_ins.push_back({*system, cat(config, "Match all\n", read_file(*system).value_or(""))});
  const std::string directory = join_path(lender.draft.home.path, ".ssh");
  const PathRule* rule = files.rule_for(directory);
  if (rule == nullptr || rule->access != Access::scratch || files.has_rules_below(directory)) return;
  files.stand_ins.push_back({directory + "/config", config});
  files.stand_ins.push_back({directory + "/known_hosts", known_hosts});
}

}  // namespace sbx
