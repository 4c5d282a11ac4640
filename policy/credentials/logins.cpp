#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/model/trusted_programs.hpp"
#include "core/net/host_rules.hpp"
#include "policy/credentials/lender.hpp"
#include "policy/credentials/stored_logins.hpp"

namespace sbx {
namespace {

bool is_for(const StoredLogin& login, const net::HostPattern& wanted) {
  const std::optional<net::HostPattern> stored = net::HostPattern::parse(login.host);
  if (!stored || stored->name != wanted.name || stored->network.base != wanted.network.base) return false;
  return login.is_for_any_port ||
         std::ranges::any_of(stored->ports(), [&wanted](int port) { return contains(wanted.ports(), port); });
}

// What a checkout leaves in git's settings: a header, or a password in a URL.
std::vector<StoredLogin> logins_of_checkout(Lender& lender) {
  std::vector<StoredLogin> logins;
  for (const auto& [key, value, is_repositorys] : lender.git_settings()) {
    const std::string name = key.substr(key.rfind('.') + 1),
                      subsection = key.substr(key.find('.') + 1, key.rfind('.') - key.find('.') - 1);
    if (name == "insteadof" || name == "pushinsteadof" || name == "url" || name == "pushurl")
      std::ranges::move(logins_in_urls(name.ends_with("url") ? value : subsection, "git's settings"),
                        std::back_inserter(logins));
    constexpr std::string_view header = "authorization:";
    if (name != "extraheader" || !to_lower(value).starts_with(header)) continue;
    // One that names no host is for the repository's remotes.
    std::string urls = subsection;
    for (const GitSetting& other : lender.git_settings()) {
      if (key == "http.extraheader" && is_repositorys && other.key == "remote.origin.url") urls = other.value;
    }
    for (const Url& url : urls_in(urls)) {
      StoredLogin& login = logins.emplace_back(basic_login(url, "", "", "git's settings"));
      login.authorization = trim(value.substr(header.size()));
      login.password = login.authorization.substr(login.authorization.rfind(' ') + 1);
    }
  }
  for (StoredLogin& login : logins) login.clients = {"git"};
  return logins;
}

// Outside any repository, so that only the caller's own helpers run.
std::vector<StoredLogin> ask_git_helpers(Lender& lender, const std::string& host) {
  // Out there, git would pass over the files that the caller includes for this repository.
  Strings command{"git", "-c", "credential.helper="};
  bool has_helper = false;
  std::map<std::string, std::string> remotes;  // by their paths
  for (const auto& [key, value, is_repositorys] : lender.git_settings()) {
    if (key.starts_with("credential.") && !is_repositorys) {
      command.insert(command.end(), {"-c", cat(key, '=', value)});
      has_helper = has_helper || key.ends_with(".helper");
      for (const char* prefix : {"git-credential-", ""}) {
        if (key.ends_with(".helper")) check_names_no_suspect(prefix + value, lender.draft);
      }
    }
    // The remote's user and path pick among several accounts.
    for (const Url& url :
         key.starts_with("remote.") && key.ends_with("url") ? urls_in(value) : std::vector<Url>()) {
      constexpr std::size_t most_remotes = 4;
      if (url.host == host && url.scheme.starts_with("http") && remotes.size() < most_remotes)
        remotes.emplace(url.path, url.whole);
    }
  }
  if (!has_helper) return {};
  if (lender.draft.is_dry_run) return {basic_login({.host = host}, "", "unasked", "")};
  command.insert(command.end(), {"credential", "fill"});
  std::vector<StoredLogin> logins;
  const auto ask = [&](const std::string& question, std::string_view path) {
    const HostResult answer = lender.ask(command, question,
                                         {{"GIT_DIR", "/dev/null"},
                                          {"GIT_TERMINAL_PROMPT", "0"},
                                          {"GIT_ASKPASS", ""},
                                          {"GCM_INTERACTIVE", "never"}});
    std::map<std::string_view, std::string_view> fields;
    for (const std::string_view line : split(answer.out, '\n'))
      fields[line.substr(0, line.find('='))] = line.substr(line.find('=') + 1);
    if (!answer.has_succeeded || fields["password"].empty()) return;
    logins.push_back(basic_login({.host = host, .path = path}, fields["username"], fields["password"],
                                 "git's credential helper"));
    logins.back().clients = {"git"};
  };
  for (const auto& [path, url] : remotes) ask(cat("url=", url, '\n'), path);
  const std::string plain = host.ends_with(":443") ? host.substr(0, host.size() - 4) : host;
  for (const char* protocol : {"https", "http"}) {
    if (logins.empty()) ask(cat("protocol=", protocol, "\nhost=", plain, '\n'), "");
  }
  return logins;
}

// npm publishes, and cargo fetches, only if they have a token.
void give_stand_in(SandboxSpec& draft, const StoredLogin& login) {
  for (StandInFile& file : draft.files.stand_ins) {
    if (login.tool == "npm" && file.is_writable && file.path.ends_with("npmrc"))
      file.content += cat("//", login.host, login.path, ":_authToken=", login_stand_in, '\n');
  }
  if (login.registry.empty()) return;
  std::string name = cat("CARGO_", login.registry, "_TOKEN");
  for (char& c : name)
    c = c == '.' || c == '-' ? '_' : static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  draft.gateway.variables[name] = login_stand_in;
}

}  // namespace

void lend_login(Lender& lender, const std::string& host) {
  const net::HostPattern wanted = net::HostPattern::parse(host).value_or(net::HostPattern());
  const auto is_for_other = [&wanted](const StoredLogin& login) { return !is_for(login, wanted); };
  std::vector<StoredLogin> logins = logins_of_checkout(lender),
                           stored = stored_logins(lender.home, lender.draft);
  std::erase_if(logins, is_for_other);
  std::erase_if(stored, is_for_other);
  if (logins.empty()) logins = ask_git_helpers(lender, host);
  logins.insert(logins.end(), stored.begin(), stored.end());
  if (logins.empty()) {
    throw Error(cat("you have stored no login to ", host, " with git, .netrc, npm, pip, uv or cargo"),
                cat("log in or unlock your keyring outside first, or use --secret NAME@", host));
  }
  for (StoredLogin& login : logins) {
    if (std::ranges::any_of(login.authorization,
                            [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }))
      throw Error(cat("the login to ", host, " in ", login.source, " cannot go into an HTTP header"),
                  "make it one line");
    give_stand_in(lender.draft, login);
    login.host = host;
    lender.lent.logins.push_back(static_cast<const Login&>(login));
  }
}

}  // namespace sbx
