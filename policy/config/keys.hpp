#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/model/origin.hpp"
#include "core/model/policy.hpp"

// Every key of the policy, described once. Reading, layering, the ceiling and the digest all work from this.
namespace sbx::config {

enum class Type {
  // One value.
  boolean,
  choice,
  count,
  duration,
  size,
  image,
  file,
  secret_source,
  // Lists.
  paths,
  hosts,
  ports,
  requests,
  pushes,
  variable_patterns,
  command_patterns,
  texts,
  rules,
  // Tables.
  variables,
  addresses,
};

// What a layer that can only tighten may do with a key.
enum class Tightens { never, by_adding, when_stricter, when_off };

// What a value in the system's file means for the other layers. For numbers it also says which way is
// stricter.
enum class Bound {
  none,
  at_least,
  at_most,
  limit,   // at most, where zero is the highest
  fixed,   // it applies, and nothing else may be asked for
  covers,  // each later entry must lie within one of its own
  adds,    // its entries always apply
};

// A scalar, or one entry of a list or table.
struct Value {
  std::string name;          // of a table's entry or a secret; a risk rule's pattern
  std::string text;          // for types that are not numbers, and for choices; a risk rule's reason
  std::uint64_t number = 0;  // a boolean, a choice's index, a count, milliseconds, bytes or a rule's level
  Origin origin;
};
using Values = std::vector<Value>;

struct Accessor {
  Values (*fetch)(const Policy&);
  // Replaces a scalar, adds to a list.
  void (*store)(Policy&, const Value&);
};

struct Key {
  std::string_view name;  // dotted; "*" stands for a secret's name
  Type type;
  Accessor access;
  Tightens tightens;
  Bound bound;
  std::string_view help;
  std::span<const std::string_view> choices{};

  bool is_list() const { return type >= Type::paths && type <= Type::rules; }
  bool is_table() const { return type > Type::rules; }
  bool is_secret() const { return name.starts_with("secrets."); }
  bool takes_request_rules() const { return type == Type::requests || type == Type::pushes; }
  bool takes_single_hosts() const { return name == "network.login" || name == "ssh.hosts"; }
  bool is_scalar() const { return type < Type::paths && !is_secret(); }
};

std::span<const Key> all_keys();
const Key* find_key(std::string_view name);
// Throws if there is none.
const Key& key_named(std::string_view name);

bool same_value(const Key& key, const Value& a, const Value& b);
// Whether VALUE allows no more than OTHER. Values without an order must be the same.
bool is_as_strict(const Key& key, const Value& value, const Value& other);
// As a user would write it, without quotes.
std::string spelling_of(const Key& key, const Value& value);

// The names directly under SECTION, which is empty or ends in a dot: "limits." gives "timeout", ...
Strings names_under(std::string_view section);

// The error for NAME under SECTION, where only the KNOWN names belong.
Error unknown_key(std::string_view section, std::string_view name, const Strings& known,
                  const Origin& origin);

}  // namespace sbx::config
