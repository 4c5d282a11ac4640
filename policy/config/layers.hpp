#pragma once

#include <set>

#include <string>
#include <vector>

#include "policy/config/ceiling.hpp"
#include "policy/config/sources.hpp"

namespace sbx::config {

// Builds a policy from its layers, which are added in the order in which they apply.
class LayerStack {
 public:
  // A PROFILE that a flag named holds what it restricts against every file.
  LayerStack(const Value& profile, const Ceiling& ceiling, const Context& context);

  // They replace the profile's values.
  void add_defaults(const Statements& defaults);
  // A file that is not trusted can only tighten.
  void add_file(const FileLayer& layer);
  void add_flags(const Statements& flags);
  // What the file that is not trusted asked for and did not get: a statement for each value.
  const Statements& withheld() const { return withheld_; }
  Policy finish() &&;

 private:
  struct Omission {
    Layer layer;
    std::string cause;
    std::string cure;
    Strings keys;
  };

  void apply(const Key& key, const Value& value);
  bool tighten(const Key& key, const Value& value);
  void add_untrusted(const FileLayer& layer);
  bool loosens_named_profile(const Key& key, const Value& value) const;
  void leave_out(Layer layer, std::string_view key);
  void drop_rules_that_loosen();

  Policy policy_;
  Statements held_;
  std::set<std::string> default_secrets_;
  Statements withheld_;
  std::vector<Omission> omissions_;
  const Ceiling& ceiling_;
  const Context& context_;
};

}  // namespace sbx::config
