#pragma once

#include <string>
#include <vector>

#include "core/model/origin.hpp"
#include "core/model/risk.hpp"

namespace sbx {

// Bytes of the judged script, or of shell_join(argv).
struct TextRange {
  std::size_t begin = 0;
  std::size_t end = 0;
};

struct Finding {
  std::string rule;  // a stable id, such as "privilege.sudo"
  Risk level = Risk::low;
  std::string reason;
  std::string text;  // the part of the command that it is about
  TextRange range;   // the outermost command that holds that part; empty if unknown
};

// The setting that made the decision.
struct Ruling {
  std::string rule;    // a finding's id, or a policy key such as "commands.deny"
  std::string reason;  // a clause for people: "matches the deny pattern \"git push\""
  std::string key;     // the policy key to change: "risk.high", "commands.deny"
  Origin origin;
  TextRange range;
};

struct Verdict {
  Risk risk = Risk::medium;
  Decision decision = Decision::deny;
  bool parsed = true;
  Strings programs;
  std::vector<Finding> findings;
  Ruling ruling;
  Strings ask_patterns;  // all that match some part
};

}  // namespace sbx
