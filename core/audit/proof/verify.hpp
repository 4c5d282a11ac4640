#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/audit/proof/chain_check.hpp"
#include "core/audit/proof/seal.hpp"

namespace sbx {

struct LogExpectation {
  std::vector<Seal> seals;
  std::string public_key;  // that they must bear; empty if any will do
  std::int64_t after = 0;  // for a part of a log, the record before it
};

struct Verification {
  std::optional<Fault> fault;  // the first
  std::int64_t events = 0;
  // The records that fit together, and the last one's hash.
  std::int64_t first = 0, last = 0;
  std::string hash;
  std::int64_t pruned = 0;  // the newest record that a prune has given up
  std::int64_t sealed = 0;  // the newest record that matched a seal
};

// Checks the log as it is at one moment, on two threads, and holds up no writer. A missing log is an
// empty one. Throws if it cannot be read.
Verification verify_log(const std::string& directory, const LogExpectation& expected = {});
// The same for JSON Lines, read from FD to its end.
Verification verify_export(int fd, const LogExpectation& expected);

// A line that is absurdly long comes as an empty one, and is the last.
void each_line_of_export(int fd, const std::function<void(std::string_view)>& visit);

// Throws for a log that is empty or does not verify.
Seal seal_log(const std::string& directory);

}  // namespace sbx
