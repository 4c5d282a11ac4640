#include "core/gateway/agent_filter.hpp"

#include <algorithm>

#include "core/base/digest.hpp"
#include "core/net/wire_reader.hpp"

namespace sbx::net {
namespace {

enum AgentMessage : char {
  failure = 5,
  success = 6,
  request_identities = 11,
  identities_answer = 12,
  sign_request = 13,
  sign_response = 14,
  extension = 27
};
constexpr std::size_t userauth_request = 50, longest_name = 200;
constexpr std::string_view signature_magic = "SSHSIG";

bool is_read_whole(const WireReader& reader) { return !reader.is_short() && reader.left() == 0; }

std::string fingerprint_of(std::string_view key) {
  return "SHA256:" + replace_all(to_base64(sha256(key)), "=", "");
}

AgentFilter::Answer refuse(CredentialEvent event) { return {{failure}, std::move(event)}; }

// The start of LINES, each with a name from NAMES in turn. "parent" may come any number of times.
bool has_headers(const std::vector<std::string_view>& lines, std::initializer_list<std::string_view> names) {
  auto line = lines.begin();
  for (const std::string_view name : names) {
    if (name == "parent ") {
      while (line != lines.end() && line->starts_with(name)) ++line;
    } else if (line == lines.end() || !(line++)->starts_with(name)) {
      return false;
    }
  }
  const std::string_view id = lines[0].substr(lines[0].find(' ') + 1);
  return (id.size() == 40 || id.size() == 64) &&
         id.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

AgentFilter::Answer AgentFilter::answer(std::string_view request) {
  WireReader reader(request);
  const auto type = static_cast<char>(reader.number(1));
  if (type == request_identities) return list_keys();
  if (type == sign_request) return sign(request);
  if (type != extension)
    return refuse({.kind = "ssh",
                   .use = cat("request ", +type),
                   .refusal = "the sandbox's agent does not add, remove or lock keys"});
  const std::string_view name = reader.counted(4);
  if (name == "session-bind@openssh.com") return bind(request, reader.take(reader.left()));
  if (name == sign_object_extension) return sign_object(reader.take(reader.left()));
  return {{failure}};
}

AgentFilter::Answer AgentFilter::list_keys() const {
  Strings keys;
  for (const SshHost& host : plan_.hosts) {
    for (const std::string& key : host.keys) {
      if ((hosts_.empty() || contains(hosts_, &host)) && !contains(keys, key)) keys.push_back(key);
    }
  }
  if (hosts_.empty() && !plan_.signing_key.empty() && !contains(keys, plan_.signing_key))
    keys.push_back(plan_.signing_key);
  // A count is written as a length is.
  std::string reply = char{identities_answer} + ssh_string(std::string(keys.size(), ' ')).substr(0, 4);
  for (const std::string& key : keys) reply += ssh_string(key) + ssh_string("lent by sbx");
  return {reply};
}

AgentFilter::Answer AgentFilter::bind(std::string_view request, std::string_view fields) {
  WireReader reader(fields);
  const std::string_view host_key = reader.counted(4), session = reader.counted(4),
                         signature = reader.counted(4);
  const bool is_forwarding = reader.number(1) != 0;
  hosts_.clear();
  if (std::exchange(has_tried_to_bind_, true) || is_forwarding || !is_read_whole(reader)) return {{failure}};
  for (const SshHost& host : plan_.hosts) {
    if (contains(host.host_keys, host_key) && is_ssh_signature(host_key, signature, session))
      hosts_.push_back(&host);
  }
  if (hosts_.empty()) return {{failure}};
  host_key_ = host_key;
  session_ = session;
  // For keys that the caller has constrained with `ssh-add -h`. Other agents do not know the request.
  forward_(request);
  return {{success}};
}

CredentialEvent AgentFilter::judge_login(std::string_view key, std::string_view data) const {
  WireReader reader(data);
  const bool is_this_session = reader.counted(4) == session_ && reader.number(1) == userauth_request;
  const std::string_view user = reader.counted(4), service = reader.counted(4), method = reader.counted(4);
  const bool has_signature = reader.number(1) != 0;
  reader.counted(4);
  const bool is_this_key = reader.counted(4) == key;
  const bool is_known_method = method == "publickey" || (method == "publickey-hostbound-v00@openssh.com" &&
                                                         reader.counted(4) == host_key_);
  const auto host =
      std::ranges::find_if(hosts_, [key](const SshHost* one) { return contains(one->keys, key); });
  if (host == hosts_.end())
    return {.kind = "ssh",
            .use = "login",
            .refusal =
                "the sandbox's agent logs in only to the hosts that --ssh names, with their keys, by OpenSSH "
                "8.9 or later"};
  CredentialEvent event{
      .kind = "ssh", .host = (*host)->name, .use = cat("login as ", user.substr(0, longest_name))};
  if (!is_this_session || service != "ssh-connection" || !has_signature || !is_this_key || !is_known_method ||
      !is_read_whole(reader))
    event.refusal = "the sandbox's agent signs nothing but the login of the session that it is bound to";
  return event;
}

CredentialEvent AgentFilter::judge_signature(std::string_view key, std::string_view data) const {
  WireReader reader(data.substr(signature_magic.size()));
  const std::string_view name = reader.counted(4), reserved = reader.counted(4),
                         algorithm = reader.counted(4), hash = reader.counted(4);
  CredentialEvent event{.kind = "sign", .use = cat("namespace ", name.substr(0, longest_name))};
  const bool is_hash =
      (algorithm == "sha512" && hash.size() == 64) || (algorithm == "sha256" && hash.size() == 32);
  if (plan_.signing_key.empty() || key != plan_.signing_key || name != "git" || !reserved.empty() ||
      !is_hash || !is_read_whole(reader))
    event.refusal = "the sandbox's agent signs only for git, with your signing key, and under --sign";
  return event;
}

AgentFilter::Answer AgentFilter::sign(std::string_view request) const {
  WireReader reader(request.substr(1));
  const std::string_view key = reader.counted(4), data = reader.counted(4);
  reader.number(4);
  if (!is_read_whole(reader)) return {{failure}};
  CredentialEvent event =
      data.starts_with(signature_magic) ? judge_signature(key, data) : judge_login(key, data);
  event.source = fingerprint_of(key);
  if (!event.refusal.empty()) return refuse(std::move(event));
  std::string reply = forward_(request);
  if (reply.starts_with(sign_response)) return {std::move(reply), std::move(event)};
  event.refusal = "your own ssh agent did not sign; check that it runs, holds the key and is unlocked";
  return refuse(std::move(event));
}

AgentFilter::Answer AgentFilter::sign_object(std::string_view object) const {
  const std::size_t gap = std::min(object.find("\n\n"), object.size());
  const std::vector<std::string_view> lines = split(object.substr(0, gap), '\n');
  const bool is_commit = has_headers(lines, {"tree ", "parent ", "author ", "committer "});
  if (!plan_.signs_objects || (!is_commit && !has_headers(lines, {"object ", "type ", "tag ", "tagger "})))
    return refuse(
        {.kind = "sign",
         .use = "other data",
         .refusal = "--sign signs only commits and tags, and only with the key of your git settings"});
  const std::string_view message = trim(object.substr(gap)), subject = message.substr(0, message.find('\n'));
  return {{},
          CredentialEvent{.kind = "sign",
                          .source = "git's signer",
                          .use = is_commit ? cat("commit ", subject.substr(0, longest_name))
                                           : std::string(lines[2].substr(0, longest_name))},
          std::string(object)};
}

}  // namespace sbx::net
