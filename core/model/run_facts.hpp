#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "core/base/text.hpp"
#include "core/model/caller.hpp"
#include "core/model/risk.hpp"

namespace sbx {

// What is known of a run before its command starts. The pipeline fills it in step by step, so an
// attempt that fails early leaves the later fields empty, and they are recorded as null.
struct RunFacts {
  std::string id;
  std::string name;
  std::chrono::system_clock::time_point started;
  std::string user;
  std::string via = "cli";
  Place place;
  Strings argv;
  std::map<std::string, std::string> tags;
  unsigned attempt = 1;
  std::string first_attempt;

  std::string policy_sha256;
  std::optional<Risk> risk;
  std::optional<Decision> decision;
  std::string rule;  // what made the decision, unless it was simply allowed
  bool allowed = false;
  std::string approver;  // "flag", "terminal", "grant" or "client"; empty unless someone said yes

  std::string backend;
  Strings gaps;
};

}  // namespace sbx
