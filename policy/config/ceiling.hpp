#pragma once

#include <string_view>

#include "policy/config/paths.hpp"
#include "policy/config/statements.hpp"

namespace sbx::config {

// The system's file, as a bound on all other layers. Without statements it bounds nothing.
class Ceiling {
 public:
  Ceiling(Statements statements, const Context& context);

  // The statement that an entry of a list or table goes beyond, if any.
  const Statement* objection(const Key& key, const Value& entry) const;
  // Brings scalars that nobody asked for within the ceiling, and throws for requests beyond it.
  void bound_scalars(Policy& policy) const;
  // Adds what always applies. This comes last, so that nothing replaces it.
  void add_restrictions(Policy& policy) const;

 private:
  const Statement* find(std::string_view key) const { return find_statement(statements_, key); }
  const Statement* unless_covered(const Key& key, const Value& entry) const;
  const Statement* path_objection(const Key& key, const std::string& pattern) const;
  const Statement* secret_objection(const Value& source) const;
  const Statement* credential_objection(const Key& key) const;
  const Statement* any_bound() const;
  const Statement* if_withheld(std::string_view variable) const;
  const Statement* if_restricted(std::string_view key, const std::string& path) const;
  bool is_granted(std::string_view key, const std::string& path) const;
  void hold_decisions(Policy& policy) const;

  Statements statements_;
  const Context& context_;
};

Error beyond_ceiling(const Key& key, const Value& request, const Statement& bound);

}  // namespace sbx::config
