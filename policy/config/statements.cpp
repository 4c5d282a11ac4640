#include "policy/config/statements.hpp"
#include "core/net/host_rules.hpp"
#include "core/net/request_rules.hpp"
#include "policy/tools/tools.hpp"

#include <map>
#include <set>

namespace sbx::config {
namespace {

void check_secrets_are_whole(const Statements& statements) {
  struct Parts {
    Origin origin;
    bool source = false;
    bool hosts = false;
  };
  std::map<std::string, Parts> secrets;
  for (const Statement& statement : statements) {
    if (!statement.key->is_secret()) continue;
    for (const Value& value : statement.values) {
      Parts& parts = secrets.try_emplace(value.name, Parts{value.origin}).first->second;
      (statement.key->type == Type::hosts ? parts.hosts : parts.source) = true;
    }
  }
  for (const auto& [name, parts] : secrets) {
    if (parts.source && parts.hosts) continue;
    throw error_at(parts.origin, cat("the secret ", name, " has no ", parts.source ? "hosts" : "source"),
                   "give it both from = \"env:NAME\" and hosts = [\"HOST\"]");
  }
}

// A set for reading stands for rules, wherever it was written.
void expand_read_sets(Statements& statements) {
  Values rules;
  for (Statement& statement : statements) {
    if (statement.key->type != Type::requests && statement.key->name != "network.allow") continue;
    std::erase_if(statement.values, [&rules](const Value& value) {
      if (!value.text.starts_with('@')) return false;
      const tools::Tool& set = *tools::find_host_set(value.text.substr(0, value.text.find(':')));
      Origin origin = value.origin;
      origin.written = value.text;
      for (const std::string_view host : split(set.hosts, ' '))
        rules.push_back({.text = cat("GET,HEAD ", host, "/**"), .origin = origin});
      for (const std::string_view place : split(set.reading_posts, ' '))
        rules.push_back({.text = cat("POST ", place), .origin = origin});
      return true;
    });
  }
  if (!rules.empty()) statements.push_back({&key_named("network.http"), rules[0].origin, rules});
}

}  // namespace

const Statement* find_statement(const Statements& statements, std::string_view key) {
  const auto found = std::ranges::find(statements, key, [](const Statement& one) { return one.key->name; });
  return found == statements.end() ? nullptr : &*found;
}

std::optional<Value> profile_in(const Statements& statements) {
  const Statement* profile = find_statement(statements, "profile");
  return profile != nullptr ? std::optional(profile->values[0]) : std::nullopt;
}

Statement implied_allowlist(const Origin& origin) {
  const Value allowlist{.number = static_cast<std::uint64_t>(NetworkMode::allowlist), .origin = origin};
  return {&key_named("network.mode"), origin, {allowlist}};
}

std::string host_pattern_of(const Key& key, const Value& host) {
  if (key.type == Type::requests) return net::RequestRule::for_http(host.text).allowed_host();
  if (key.type == Type::pushes) return net::RequestRule::for_push(host.text).allowed_host();
  const std::string pattern = to_lower(host.text);
  const net::HostPattern parsed = net::HostPattern::parse(pattern).value_or(net::HostPattern());
  return key.name == "ssh.hosts" && parsed.port == 0 ? net::with_port(pattern, 22) : pattern;
}

void add_implications(Statements& statements) {
  check_secrets_are_whole(statements);
  expand_read_sets(statements);
  Values implied_hosts;
  std::set<std::string> known;
  const Origin* first_host = nullptr;
  for (const Statement& statement : statements) {
    const bool implies = statement.key->name == "secrets.*.hosts" || statement.key->takes_single_hosts() ||
                         statement.key->takes_request_rules();
    if (!implies && statement.key->name != "network.allow") continue;
    for (const Value& host : statement.values) {
      if (first_host == nullptr) first_host = &host.origin;
      if (!implies) continue;
      const std::string pattern = host_pattern_of(*statement.key, host);
      if (known.insert(pattern).second) implied_hosts.push_back({.text = pattern, .origin = host.origin});
    }
  }
  if (first_host == nullptr) return;
  const Origin origin = *first_host;
  // In a ceiling, a key that is left out must stay out: it would bound all other hosts.
  if (origin.layer == Layer::system_file && find_statement(statements, "network.allow") == nullptr) return;
  if (!implied_hosts.empty()) statements.push_back({&key_named("network.allow"), origin, implied_hosts});
  if (find_statement(statements, "network.mode") == nullptr) statements.push_back(implied_allowlist(origin));
}

Error error_at(const Origin& origin, std::string_view problem, std::string cure) {
  return Error(cat(origin.describe(), ": ", problem), std::move(cure));
}

}  // namespace sbx::config
