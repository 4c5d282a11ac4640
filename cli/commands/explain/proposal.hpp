#pragma once

#include "core/base/json.hpp"
#include "core/model/denial.hpp"

namespace sbx {

// The policy that `sbx learn` arrives at.
class Proposal {
 public:
  explicit Proposal(std::string home) : home_(std::move(home)) {}

  // False if it brings nothing new that can be tried.
  bool add(const std::vector<Denial>& denials);
  // The options under which to try again. They never open the network or show credentials.
  Strings trial_flags() const;
  bool needs_hosts() const;

  // HEADING is its first comment.
  std::string as_toml(const Strings& heading) const;
  Json as_json() const;

 private:
  struct Entry {
    std::string text;
    Strings reasons;
  };
  std::vector<Entry> entries_of(std::string_view key) const;
  std::string generalised(std::string_view key, const std::string& entry) const;

  std::string home_;
  std::vector<Denial> granted_, left_out_;
};

}  // namespace sbx
