#include "core/net/secret.hpp"

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/sys/files.hpp"

namespace sbx::net {
namespace {

constexpr std::size_t largest_secret = 16 << 10;

std::string content_of_source(const std::string& what, std::string_view source, const Environment& callers) {
  const std::string where(source.substr(source.find(':') + 1));
  if (source.starts_with("env:")) {
    const auto variable = callers.find(where);
    if (variable == callers.end())
      throw Error(cat(what, " has no value: $", where, " is not set"), "export it");
    return variable->second;
  }
  std::optional<std::string> content = read_file(where, largest_secret);
  if (!content)
    throw system_error(cat("read ", what, " from ", where), errno, "name a file that holds just the value");
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  return content->substr(content->starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

}  // namespace

Secret read_secret(const std::string& name, const SecretPolicy& policy, const Environment& callers) {
  const std::string what = cat("the secret ", name, " (", policy.from.origin.describe(), ')');
  Secret secret{name, std::string(trim(content_of_source(what, policy.from.value, callers))),
                "sbx_" + random_hex(18)};
  if (secret.value.empty()) throw Error(cat(what, " is empty"), cat("put its value in ", policy.from.value));
  const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
  if (secret.value.size() > largest_secret || std::ranges::any_of(secret.value, is_control))
    throw Error(cat(what, " cannot go into an HTTP header"),
                "make it one line of UTF-8 text, of at most 16 KB");
  secret.hosts = values_of(policy.hosts);
  return secret;
}

Strings secret_values(const Policy& policy, const Environment& callers) {
  Strings values;
  for (const auto& [name, secret] : policy.secrets) {
    try {
      values.emplace_back(trim(content_of_source(name, secret.from.value, callers)));
    } catch (const Error&) {
      // read_secret() says so, if the run gets that far.
    }
  }
  return values;
}

std::optional<std::string> with_secret(std::string_view value, const Secret& secret) {
  if (mentions(value, secret.stand_in)) return replace_all(value, secret.stand_in, secret.value);
  constexpr std::string_view scheme = "basic ";
  if (to_lower(value.substr(0, scheme.size())) != scheme) return std::nullopt;
  const std::optional<std::string> login = from_base64(trim(value.substr(scheme.size())));
  if (!login || !mentions(*login, secret.stand_in)) return std::nullopt;
  return cat(value.substr(0, scheme.size()), to_base64(replace_all(*login, secret.stand_in, secret.value)));
}

}  // namespace sbx::net
