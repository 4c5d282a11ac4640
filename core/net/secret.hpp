#pragma once

#include <tuple>

#include "core/model/policy.hpp"
#include "core/sys/caller.hpp"

namespace sbx::net {

struct Secret {
  std::string name;
  std::string value;
  std::string stand_in;  // random, and all that the command gets
  Strings hosts;

  auto fields() { return std::tie(name, value, stand_in, hosts); }
};

// Throws if the source gives nothing that fits into a header.
Secret read_secret(const std::string& name, const SecretPolicy& policy, const Environment& callers);
// Those that can be read, for the redactor.
Strings secret_values(const Policy& policy, const Environment& callers);

// A header's VALUE with the secret in place of its stand-in, also within Basic credentials. Nothing if the
// stand-in is not there.
std::optional<std::string> with_secret(std::string_view value, const Secret& secret);

}  // namespace sbx::net
