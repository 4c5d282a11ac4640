#include "cli/commands/check/url.hpp"

#include <nlohmann/json.hpp>
#include "cli/output/print.hpp"
#include "core/base/escape.hpp"
#include "core/base/json.hpp"
#include "core/net/request_rules.hpp"

namespace sbx {
namespace {

struct CheckedUrl {
  explicit CheckedUrl(const std::string& url) {
    const std::string scheme = to_lower(url.substr(0, url.find("://")));
    if (!mentions(url, "://") || (scheme != "http" && scheme != "https"))
      throw Error("--url is not an HTTP URL", "write https://HOST/PATH");
    const std::string rest = url.substr(scheme.size() + 3, url.find('#') - scheme.size() - 3);
    const std::string authority = rest.substr(0, rest.find_first_of("/?"));
    const auto parts = net::split_authority(std::string_view(authority).substr(authority.rfind('@') + 1));
    const std::optional<net::Address> address = parts ? net::Address::parse(parts->host) : std::nullopt;
    if (parts) host = address ? address->text() : net::normal_name(parts->host);
    if (!address && !net::is_host_name(host))
      throw Error("--url does not name a host", "write https://HOST/PATH");
    port = parts->port != 0 ? parts->port : scheme == "http" ? 80 : 443;
    target = '/' + rest.substr(authority.size());
  }

  std::string host;
  int port = 0;
  std::string target;
};

struct UrlVerdict {
  Decision decision = Decision::allow;
  std::string reason, rule, path;
};

UrlVerdict judge_host(const CheckedUrl& url, const NetworkPolicy& network) {
  const std::string cure =
      "; to allow it, add --allow-host " + shell_quote(net::pattern_for(url.host, url.port));
  if (network.mode.value == NetworkMode::open) return {Decision::allow, "the network is open"};
  if (network.mode.value == NetworkMode::off) return {Decision::deny, "the network is off" + cure};
  const net::HostRules rules(values_of(network.allow), values_of(network.deny), values_of(network.hosts));
  const std::optional<Block> block = rules.judge_host(url.host, url.port);
  const std::optional<net::Address> pin = rules.pin_of(url.host);
  if (block == Block::denied || (pin && rules.judge({*pin, url.port}) == Block::denied))
    return {Decision::deny, "network.deny covers it"};
  if (!block) return {Decision::allow, "its host is allowed"};
  if (!net::UnlistedRule{network.unlisted, network.reachable}.admits(url.host, url.port))
    return {Decision::deny, "its host is not allowed" + cure};
  return network.unlisted == UnlistedHosts::ask
             ? UrlVerdict{Decision::ask, "its host is not listed, so it waits for a grant"}
             : UrlVerdict{Decision::allow, "its host is not listed, and would be recorded"};
}

UrlVerdict judge_url(const std::string& method, const CheckedUrl& url, const NetworkPolicy& network) {
  UrlVerdict verdict = judge_host(url, network);
  const net::RequestRules rules = net::RequestRules(network.http, network.push).for_host(url.host, url.port);
  if (verdict.decision == Decision::deny || network.mode.value == NetworkMode::open || rules.is_empty())
    return verdict;
  try {
    const net::HttpRequest request(method, url.target);
    const net::RequestVerdict by_rules = rules.judge(request);
    if (!by_rules.refusal.empty())
      return {Decision::deny, by_rules.refusal + by_rules.cure(), "", request.path.canonical};
    if (verdict.decision == Decision::allow)
      verdict.reason = cat("the rule '", by_rules.rule, "' allows it",
                           by_rules.depends_on_refs ? ", for those branches" : "");
    return {verdict.decision, verdict.reason, by_rules.rule, request.path.canonical};
  } catch (const Error& failure) {
    return {Decision::deny, failure.what()};
  }
}

}  // namespace

Decision answer_for_url(const std::string& method, const std::string& url, const NetworkPolicy& network,
                        const Redactor& redactor, bool as_json) {
  const CheckedUrl parts(url);
  const UrlVerdict verdict = judge_url(method, parts, network);
  const auto shown = [&redactor](const std::string& text) { return redactor.text(text).bytes(); };
  const std::string as_given = parts.target.substr(parts.target.starts_with("//") ? 1 : 0);
  const std::string path =
      shown(verdict.path.empty() ? as_given.substr(0, as_given.find('?')) : verdict.path);
  if (as_json) {
    print(to_json_line({{"decision", name_of(verdict.decision)},
                        {"method", method},
                        {"host", parts.host},
                        {"port", parts.port},
                        {"path", path},
                        {"rule", verdict.rule.empty() ? Json() : Json(shown(verdict.rule))},
                        {"reason", shown(verdict.reason)}}) +
          '\n');
  } else {
    print(printable(cat(name_of(verdict.decision), ": ", method, ' ',
                        net::pattern_for(parts.host, parts.port), path, ": ", shown(verdict.reason))) +
          '\n');
  }
  return verdict.decision;
}

}  // namespace sbx
