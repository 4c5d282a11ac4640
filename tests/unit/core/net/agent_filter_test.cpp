#include "core/gateway/agent_filter.hpp"

#include <doctest/doctest.h>
#include <sodium.h>

#include "core/net/wire_reader.hpp"

namespace sbx::net {
namespace {

struct HostKey {
  HostKey() { ::crypto_sign_keypair(public_half.data(), private_half.data()); }

  std::string blob() const {
    return ssh_string("ssh-ed25519") + ssh_string(std::string(public_half.begin(), public_half.end()));
  }
  std::string signature_of(const std::string& data) const {
    std::array<unsigned char, crypto_sign_BYTES> bytes{};
    ::crypto_sign_detached(bytes.data(), nullptr, reinterpret_cast<const unsigned char*>(data.data()),
                           data.size(), private_half.data());
    return ssh_string("ssh-ed25519") + ssh_string(std::string(bytes.begin(), bytes.end()));
  }

  std::array<unsigned char, crypto_sign_PUBLICKEYBYTES> public_half{};
  std::array<unsigned char, crypto_sign_SECRETKEYBYTES> private_half{};
};

struct AgentConnection {
  HostKey allowed, other;
  AgentPlan plan{{{"a.test:22", {allowed.blob()}, {"login key"}}}, "signing key"};
  Strings forwarded;
  AgentFilter filter{plan, [this](std::string_view request) {
                       forwarded.emplace_back(request);
                       return "\x0e signed";
                     }};

  bool binds(const std::string& host_key, const std::string& signature, char is_forwarding = 0) {
    return filter
               .answer(cat('\x1b', ssh_string("session-bind@openssh.com"), ssh_string(host_key),
                           ssh_string("session"), ssh_string(signature), is_forwarding))
               .reply == "\x06";
  }
  bool signs(const std::string& key, const std::string& data) {
    return filter.answer(cat('\x0d', ssh_string(key), ssh_string(data), ssh_string(""))).reply ==
           "\x0e signed";
  }
  static std::string login(const std::string& key, const std::string& session = "session") {
    return cat(ssh_string(session), '\x32', ssh_string("git"), ssh_string("ssh-connection"),
               ssh_string("publickey"), '\1', ssh_string("type"), ssh_string(key));
  }
  static std::string in_namespace(const std::string& name) {
    return cat("SSHSIG", ssh_string(name), ssh_string(""), ssh_string("sha512"),
               ssh_string(std::string(64, 'h')));
  }
};

}  // namespace

TEST_CASE_FIXTURE(AgentConnection,
                  "the agent signs a login only for the session that an allowed host has signed") {
  CHECK_FALSE(signs("login key", login("login key")));
  CHECK_FALSE(signs("login key", login("login key", "")));
  REQUIRE(binds(allowed.blob(), allowed.signature_of("session")));
  CHECK(signs("login key", login("login key")));
  CHECK_FALSE(signs("login key", login("login key", "another session")));
  CHECK_FALSE(signs("login key", login("login key") + "more"));
  CHECK_FALSE(signs("signing key", login("signing key")));
  CHECK_FALSE(binds(other.blob(), other.signature_of("session")));
  CHECK_FALSE(signs("login key", login("login key")));
  CHECK(forwarded.size() == 2);
}

TEST_CASE_FIXTURE(AgentConnection, "the agent binds to no other host, no forged session and no forwarding") {
  SUBCASE("other") { CHECK_FALSE(binds(other.blob(), other.signature_of("session"))); }
  SUBCASE("forged") { CHECK_FALSE(binds(allowed.blob(), other.signature_of("session"))); }
  SUBCASE("replayed") { CHECK_FALSE(binds(allowed.blob(), allowed.signature_of("earlier"))); }
  SUBCASE("forwarding") { CHECK_FALSE(binds(allowed.blob(), allowed.signature_of("session"), 1)); }
  CHECK_FALSE(signs("login key", login("login key")));
  CHECK(forwarded.empty());
}

TEST_CASE_FIXTURE(AgentConnection,
                  "the agent signs data only in git's namespace, and passes no other request on") {
  for (int type = 0; type < 256; ++type) filter.answer(cat(static_cast<char>(type), ssh_string("x")));
  CHECK_FALSE(signs("signing key", in_namespace("file")));
  CHECK_FALSE(signs("login key", in_namespace("git")));
  CHECK(forwarded.empty());
  CHECK(signs("signing key", in_namespace("git")));
}

TEST_CASE_FIXTURE(AgentConnection, "the caller's signer gets only commits and tags") {
  const auto is_taken = [this](const std::string& object) {
    return filter.answer(cat('\x1b', ssh_string(sign_object_extension), object)).object.has_value();
  };
  const std::string id(40, 'a'),
      commit = cat("tree ", id, "\nparent ", id, "\nauthor A\ncommitter C\n\nsubject\n");
  CHECK_FALSE(is_taken(commit));
  plan.signs_objects = true;
  CHECK(is_taken(commit));
  CHECK(is_taken(cat("object ", id, "\ntype commit\ntag v1\ntagger T\n\nsubject\n")));
  for (const char* other_data : {"", "\n\n", "Package: sbx\n", "tree of mine\nauthor A\ncommitter C\n"})
    CHECK_FALSE(is_taken(other_data));
}

}  // namespace sbx::net
