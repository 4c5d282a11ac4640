#include "core/net/secret.hpp"

#include "core/base/digest.hpp"

namespace sbx::net {

std::optional<std::string> with_secret(std::string_view value, const Secret& secret) {
  if (mentions(value, secret.stand_in)) return replace_all(value, secret.stand_in, secret.value);
  constexpr std::string_view scheme = "basic ";
  if (to_lower(value.substr(0, scheme.size())) != scheme) return std::nullopt;
  const std::optional<std::string> login = from_base64(trim(value.substr(scheme.size())));
  if (!login || !mentions(*login, secret.stand_in)) return std::nullopt;
  return cat(value.substr(0, scheme.size()), to_base64(replace_all(*login, secret.stand_in, secret.value)));
}

}  // namespace sbx::net
