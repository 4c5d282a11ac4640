#pragma once

#include <tuple>

#include "core/model/credentials.hpp"

namespace sbx::net {

// A header's VALUE with the secret in place of its stand-in, also within Basic credentials. Nothing if the
// stand-in is not there.
std::optional<std::string> with_secret(std::string_view value, const Secret& secret);

}  // namespace sbx::net
