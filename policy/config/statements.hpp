#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "policy/config/keys.hpp"

namespace sbx::config {

// What one layer says about one key. An empty list is a statement too: as a ceiling it allows nothing.
struct Statement {
  const Key* key = nullptr;
  Origin origin;
  Values values;
};
using Statements = std::vector<Statement>;

const Statement* find_statement(const Statements& statements, std::string_view key);
std::optional<Value> profile_in(const Statements& statements);

// As in "@npm:read".
inline constexpr std::string_view read_set_suffix = ":read";

// network.mode = "allowlist", as ORIGIN implies it.
Statement implied_allowlist(const Origin& origin);

// What an entry of a list of hosts allows.
std::string host_pattern_of(const Key& key, const Value& host);
// Spells out what a layer implies: the hosts of secrets and logins are allowed, and allowed hosts mean the
// allowlist unless the layer names a mode. Throws for a secret that lacks its source or its hosts.
void add_implications(Statements& statements);

// "FILE:LINE: PROBLEM" or "--flag: PROBLEM"
Error error_at(const Origin& origin, std::string_view problem, std::string cure);

}  // namespace sbx::config
