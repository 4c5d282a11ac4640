#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/audit/proof/signing_key.hpp"

namespace sbx {

// "At TIME the log ran from record FIRST to record SEQ, whose hash was HASH."
struct Seal {
  std::string time;
  std::int64_t first = 0;
  std::int64_t seq = 0;
  std::string hash;
  std::string public_key;
  std::string signature;

  void sign(const SigningKey& key);
  bool is_genuine() const;
  std::string json() const;
};

// One seal, or one a line. What is not a seal comes back as one that is not genuine, and so does empty TEXT.
std::vector<Seal> parse_seals(std::string_view text);

// What a prune record's signature covers: the newest record that it removes, and that record's hash.
std::string prune_statement(std::int64_t through, std::string_view hash, std::string_view before);

}  // namespace sbx
