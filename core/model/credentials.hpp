#pragma once

#include <map>
#include <tuple>

#include "core/base/text.hpp"
#include "core/sys/host_process.hpp"

namespace sbx {

// What a run may use without holding it. None of it goes into the sandbox.

struct Secret {
  std::string name;
  std::string value;
  std::string stand_in;  // all that the command gets
  Strings hosts;

  auto fields() { return std::tie(name, value, stand_in, hosts); }
};

// For a client that sends no request unless it has some token.
inline constexpr std::string_view login_stand_in = "sbx_login";

// One host may have several. A request gets the one that its own client stored, for the nearest path.
struct Login {
  std::string host;  // a pattern
  std::string path;
  Strings clients;  // how their User-Agent starts
  std::string source;
  std::string authorization;  // the header's value
  std::string password;       // or token, within that

  auto fields() { return std::tie(host, path, clients, source, authorization, password); }
};

// Keys are public ones, in ssh's wire format.
struct SshHost {
  std::string name;  // with its port
  Strings host_keys, keys;

  auto fields() { return std::tie(name, host_keys, keys); }
};

// What the sandbox's ssh agent may do.
struct AgentPlan {
  std::vector<SshHost> hosts;
  std::string signing_key;     // for git's namespace, if the caller's agent holds it
  bool signs_objects = false;  // else, by way of Credentials::signer

  bool is_needed() const { return !hosts.empty() || !signing_key.empty() || signs_objects; }
  auto fields() { return std::tie(hosts, signing_key, signs_objects); }
};

// In the agent's directory. A link to sbx of this name and its program's takes the place of git's signer.
inline constexpr std::string_view agent_socket_name = "agent", signer_link_prefix = "sbx-sign-",
                                  signer_key_name = "key";
// The ssh agent extension by which that asks.
inline constexpr std::string_view sign_object_extension = "sign-object@sbx";

struct Credentials {
  std::vector<Secret> secrets;
  std::vector<Login> logins;
  AgentPlan agent;
  std::string callers_agent;  // its socket
  HostProgram signer;         // reads a commit or a tag, and writes its signature
};

// What helpers have printed, by their commands: each runs once, even if the run is planned again.
using HelperAnswers = std::map<std::string, HostResult>;

// One use of a secret, a login or a key, or a refusal of one.
struct CredentialEvent {
  std::string kind;  // "secret", "login", "ssh" or "sign"
  std::string host;
  std::string source;   // a secret's name, a login's file, or a key's fingerprint
  std::string use;      // the request, or what was signed
  std::string refusal;  // why not

  auto fields() { return std::tie(kind, host, source, use, refusal); }
};

}  // namespace sbx
