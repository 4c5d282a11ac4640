#include "policy/credentials/lender.hpp"

#include <algorithm>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/model/trusted_programs.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

// Long enough to touch a sensor.
constexpr Duration helper_timeout{15'000};

// A policy file serves many machines; a flag was typed for this one.
template <typename Step>
void attempt(Lender& lender, const Origin& origin, const Step& step) {
  try {
    step();
  } catch (const Error& failure) {
    const Error fault(cat(origin.describe(), ": ", failure.what()), failure.cure());
    if (origin.layer == Layer::flag) throw Error(fault);
    lender.draft.notices.push_back(fault.message());
  }
}

void show_agent(SandboxSpec& draft, const std::string& directory, const Origin& origin) {
  const std::string socket = join_path(directory, agent_socket_name);
  draft.files.show({directory, Access::read});
  draft.files.sockets.push_back(socket);
  draft.environment["SSH_AUTH_SOCK"] = socket;
  draft.socket_request = {"an agent that signs", origin};
}

}  // namespace

HostResult Lender::ask(const Strings& argv, std::string_view input, const Environment& variables) {
  std::string question = cat(shell_join(argv), '\n', input);
  for (const auto& [name, value] : variables) question += cat('\n', name, '=', value);
  if (const auto known = answers_.find(question); known != answers_.end()) return known->second;
  HostProgram program = trusted_program(argv, draft);
  for (const auto& [name, value] : variables) program.environment[name] = value;
  const HostResult result = HostProcess(std::move(program), input, helper_timeout).await();
  if (result.has_timed_out) {
    throw Error(cat(shell_join(argv), " gave no answer within ", format_duration(helper_timeout)),
                "it has no terminal to ask at, so run it yourself first");
  }
  return answers_[question] = result;
}

const std::vector<GitSetting>& Lender::git_settings() {
  if (git_settings_) return *git_settings_;
  git_settings_.emplace();
  if (!find_helper("git", draft)) return *git_settings_;
  const std::string directory = draft.place.workspace.empty() ? "/" : draft.place.workspace;
  // To list its settings, git runs nothing that they name.
  const HostResult listed = ask({"git", "-C", directory, "config", "--list", "--null", "--show-scope"});
  if (!listed.has_succeeded) throw Error("git cannot read its settings: " + listed.complaint, "mend them");
  const std::vector<std::string_view> fields = split(listed.out, '\0');
  for (std::size_t at = 0; at + 1 < fields.size(); at += 2) {
    const std::string_view entry = fields[at + 1], key = entry.substr(0, entry.find('\n'));
    git_settings_->push_back({std::string(key),
                              std::string(key == entry ? "true" : entry.substr(key.size() + 1)),
                              fields[at] == "local" || fields[at] == "worktree"});
  }
  return *git_settings_;
}

std::string public_key_in(std::string_view line) {
  const std::vector<std::string_view> words = split(trim(line), ' ');
  return words.size() > 1 ? from_base64(words[1]).value_or("") : "";
}

Strings Lender::keys_in_agent(const std::string& socket) {
  const std::string cure = "start one with `eval $(ssh-agent)`, and give it your key with ssh-add";
  if (socket.empty()) throw Error("there is no ssh agent, since $SSH_AUTH_SOCK is not set", cure);
  const HostResult listed = ask({"ssh-add", "-L"}, {}, {{"SSH_AUTH_SOCK", socket}});
  if (!listed.has_succeeded && !listed.complaint.empty())
    throw Error(cat("the ssh agent at ", shell_quote(socket), " does not answer"), cure);
  Strings keys;
  for (const std::string_view line :
       listed.has_succeeded ? split(listed.out, '\n') : std::vector<std::string_view>())
    keys.push_back(public_key_in(line));
  std::erase(keys, "");
  return keys;
}

std::string Lender::public_key_at(const std::string& path) {
  const std::optional<std::string> text = read_file(path.ends_with(".pub") ? path : path + ".pub");
  if (text || !exists(path)) return public_key_in(text.value_or(""));
  return public_key_in(ask({"ssh-keygen", "-y", "-P", "", "-f", path}).out);
}

Credentials lend_credentials(Lender lender) {
  const Policy& policy = lender.policy;
  if (policy.network.mode.value == NetworkMode::allowlist) {
    for (const auto& [name, secret] : policy.secrets) lend_secret(lender, name, secret);
    for (const Setting<std::string>& host : policy.network.login)
      attempt(lender, host.origin, [&] { lend_login(lender, host.value); });
  }
  for (const SettingList* hosts : {&policy.network.login, &policy.ssh.hosts}) {
    if (policy.network.mode.value == NetworkMode::off && !hosts->empty() &&
        hosts->back().origin.layer == Layer::flag)
      lender.draft.notices.push_back(cat(hosts->back().origin.describe(),
                                         " does nothing, since the network is off (",
                                         policy.network.mode.origin.describe(), ')'));
  }
  std::string config, known_hosts;
  for (const Setting<std::string>& host :
       policy.network.mode.value != NetworkMode::off ? policy.ssh.hosts : SettingList()) {
    attempt(lender, host.origin, [&] {
      const auto entries = lend_ssh_login(lender, host.value);
      config += entries.first;
      known_hosts += entries.second;
    });
  }
  if (!config.empty()) show_ssh_settings(lender, config, known_hosts);
  if (policy.git.sign.value) attempt(lender, policy.git.sign.origin, [&] { lend_signer(lender); });
  if (lender.lent.agent.is_needed())
    show_agent(lender.draft, lender.agent_directory,
               config.empty() ? policy.git.sign.origin : policy.ssh.hosts.back().origin);
  return std::move(lender.lent);
}

}  // namespace sbx
