#include "core/net/proxy_settings.hpp"

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/net/host_rules.hpp"

namespace sbx::net {
namespace {

const Environment::value_type* first_set(const Environment& variables,
                                         std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const auto found = variables.find(name);
    if (found != variables.end() && !trim(found->second).empty()) return &*found;
  }
  return nullptr;
}

// The value may hold a password, so errors name only the variable.
Proxy parse_proxy(const Environment::value_type* variable) {
  constexpr int curls_default_port = 1080;
  if (variable == nullptr) return {};
  std::string_view url = trim(variable->second);
  const std::string cure = "set it to http://[USER:PASSWORD@]HOST:PORT, or unset it";
  const bool has_scheme = mentions(url, "://");
  if (has_scheme && !to_lower(url).starts_with("http://"))
    throw Error(cat('$', variable->first, " names a kind of proxy that sbx cannot use"), cure);
  if (has_scheme) url.remove_prefix(std::string_view("http://").size());
  Proxy proxy;
  if (const std::size_t at = url.rfind('@'); at != std::string_view::npos) {
    const std::string_view login = url.substr(0, at);
    proxy.authorization = "Basic " + to_base64(percent_decoded(login) + (mentions(login, ":") ? "" : ":"));
    url.remove_prefix(at + 1);
  }
  const std::optional<Authority> parts = split_authority(url.substr(0, url.find('/')));
  if (!parts || (!Address::parse(parts->host) && !is_host_name(normal_name(parts->host))))
    throw Error(cat('$', variable->first, " is not the URL of a proxy"), cure);
  proxy.host = normal_name(parts->host);
  proxy.port = parts->port != 0 ? parts->port : has_scheme ? 80 : curls_default_port;
  return proxy;
}

bool is_exception(std::string_view entry, std::string_view name, const std::optional<Address>& address,
                  int port) {
  if (entry == "*") return true;
  if (entry.starts_with('*')) entry.remove_prefix(1);
  if (entry.starts_with('.')) entry.remove_prefix(1);
  const std::optional<HostPattern> pattern = HostPattern::parse(entry);
  if (!pattern || (pattern->port != 0 && pattern->port != port)) return false;
  if (pattern->name.empty()) return address && pattern->matches(*address);
  if (pattern->name == "localhost" && address && address->is_loopback()) return true;
  return name == pattern->name || name.ends_with('.' + pattern->name);
}

}  // namespace

ProxySettings ProxySettings::of(const Environment& callers) {
  const auto* exceptions = first_set(callers, {"no_proxy", "NO_PROXY"});
  if (exceptions != nullptr && trim(exceptions->second) == "*") return {};
  return {parse_proxy(first_set(callers, {"http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"})),
          parse_proxy(first_set(callers, {"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"})),
          exceptions != nullptr ? replace_all(exceptions->second, " ", ",") : ""};
}

const Proxy* ProxySettings::proxy_for(std::string_view name, const std::optional<Address>& address,
                                      int port) const {
  const Proxy& proxy = port == 80 ? for_http : for_tunnels;
  // The proxy's loopback is not the one that was meant.
  if (proxy.host.empty() || (name.empty() && address && address->is_loopback())) return nullptr;
  const auto spares = [&](std::string_view entry) { return is_exception(trim(entry), name, address, port); };
  return std::ranges::any_of(split(exceptions, ','), spares) ? nullptr : &proxy;
}

}  // namespace sbx::net
