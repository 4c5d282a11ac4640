#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/audit/proof/chain_check.hpp"
#include "core/audit/proof/seal.hpp"

namespace sbx {

// A chain that fits together may still lack its start or its end, or be another chain altogether. Prune
// records answer for the start, and seals for the rest.
class AnchorCheck {
 public:
  // SEALS must be genuine. AFTER is the last record that the chain is not expected to have.
  AnchorCheck(std::vector<Seal> seals, std::int64_t after);

  // Each record, just after CHAIN has taken it.
  void take(const RecordView& fields, const ChainCheck& chain);
  // The first fault, of the chain's and these.
  std::optional<Fault> first_fault(const ChainCheck& chain) const;

  // The newest record that a prune record gives up.
  std::int64_t pruned() const { return pruned_; }
  // The newest record that a seal was compared with, or 0.
  std::int64_t sealed() const { return sealed_; }

 private:
  void take_prune(const RecordView& fields, const ChainCheck& chain);
  void compare_seals(std::int64_t seq, const std::string& hash);
  std::optional<Fault> start_fault(const ChainCheck& chain) const;
  std::optional<Fault> seal_fault(const ChainCheck& chain) const;

  std::vector<Seal> seals_;  // oldest first
  std::int64_t after_;
  std::size_t next_seal_ = 0;
  std::optional<std::string> first_previous_;
  std::int64_t sealed_ = 0;
  std::optional<Fault> mismatch_;
  std::int64_t newest_prune_record_ = 0;
  std::int64_t pruned_ = 0;
  // As pruned_, but on the word of the seals' key.
  std::int64_t vouched_ = 0;
};

}  // namespace sbx
