#pragma once

#include <functional>
#include <optional>

#include "core/model/credentials.hpp"

namespace sbx::net {

// One connection to the sandbox's ssh agent, in the protocol that OpenSSH's PROTOCOL.agent describes.
// Messages come and go without their lengths. The caller's agent sees only the requests that the plan allows.
class AgentFilter {
 public:
  // Gives the reply of the caller's agent, or nothing.
  using Forward = std::function<std::string(std::string_view request)>;

  struct Answer {
    std::string reply;
    std::optional<CredentialEvent> event;
    std::optional<std::string> object;  // a commit or a tag for the caller's signer, in place of a reply
  };

  AgentFilter(const AgentPlan& plan, Forward forward) : plan_(plan), forward_(std::move(forward)) {}

  Answer answer(std::string_view request);

 private:
  Answer list_keys() const;
  Answer bind(std::string_view request, std::string_view fields);
  Answer sign(std::string_view request) const;
  CredentialEvent judge_login(std::string_view key, std::string_view data) const;
  CredentialEvent judge_signature(std::string_view key, std::string_view data) const;
  Answer sign_object(std::string_view object) const;

  const AgentPlan& plan_;
  Forward forward_;
  // A connection is bound once, to a session that one of these hosts has signed. Several may share a key.
  bool has_tried_to_bind_ = false;
  std::vector<const SshHost*> hosts_;
  std::string host_key_, session_;
};

// Whether SIGNATURE is that of the plain public KEY over DATA.
bool is_ssh_signature(std::string_view key, std::string_view signature, std::string_view data);

}  // namespace sbx::net
