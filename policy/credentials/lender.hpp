#pragma once

#include "core/model/credentials.hpp"
#include "core/model/sandbox_spec.hpp"
#include "policy/sandbox/home_paths.hpp"

namespace sbx {

// One entry of `git config --list`.
struct GitSetting {
  std::string key, value;
  bool is_repositorys = false;  // so a command may have written it
};

// What the steps that fetch a run's credentials share.
class Lender {
 public:
  Lender(const Policy& its_policy, const Caller& its_caller, SandboxSpec& its_draft,
         std::string its_directory, HelperAnswers& answers)
      : policy(its_policy),
        caller(its_caller),
        home(its_caller),
        draft(its_draft),
        agent_directory(std::move(its_directory)),
        answers_(answers) {}

  // Runs a program of the caller's outside. Throws if it cannot be trusted, or does not end in time.
  HostResult ask(const Strings& argv, std::string_view input = {}, const Environment& variables = {});
  // As git reads them in the workspace. Empty without git.
  const std::vector<GitSetting>& git_settings();
  // The public keys that the agent at SOCKET holds. Throws if it does not answer.
  Strings keys_in_agent(const std::string& socket);
  // That of a file of either half of a key. Empty if it cannot be told.
  std::string public_key_at(const std::string& path);

  const Policy& policy;
  const Caller& caller;
  const HomePaths home;
  SandboxSpec& draft;
  const std::string agent_directory;
  Credentials lent;

 private:
  HelperAnswers& answers_;
  std::optional<std::vector<GitSetting>> git_settings_;
};

// The key in "TYPE BASE64 COMMENT". Empty if there is none.
std::string public_key_in(std::string_view line);

// Each throws if it cannot be done.
void lend_secret(Lender& lender, const std::string& name, const SecretPolicy& secret);
void lend_login(Lender& lender, const std::string& host);
// Gives the host's entries for ssh's config and known_hosts.
std::pair<std::string, std::string> lend_ssh_login(Lender& lender, const std::string& host);
void show_ssh_settings(Lender& lender, const std::string& config, const std::string& known_hosts);
void lend_signer(Lender& lender);

// As Planner's functions of these names.
Credentials lend_credentials(Lender lender);
Strings secret_values(const Policy& policy, const Environment& callers);

}  // namespace sbx
