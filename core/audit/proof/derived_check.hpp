#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/audit/proof/chain_check.hpp"
#include "core/audit/record_view.hpp"
#include "core/audit/schema.hpp"

namespace sbx {

// Compares two sets of rows that come in different orders, in constant memory: each row adds its digest
// to the sum for its stretch of the chain, or takes it away. The digest's key is random, so nobody can
// prepare rows that cancel out.
class RowTally {
 public:
  struct Stretch {
    std::int64_t from = 0, to = 0;
  };
  enum class Side { due, stored };

  // Rows outside STRETCH are passed over. A copy has the same key.
  explicit RowTally(Stretch stretch);

  void count(Side side, std::int64_t seq, std::initializer_list<std::int64_t> numbers,
             std::string_view text = {});
  void add(const RowTally& copy);
  std::optional<Stretch> first_difference() const;

 private:
  Stretch stretch_;
  std::int64_t width_;
  std::array<unsigned char, 16> key_{};
  std::vector<std::uint64_t> sums_;
  std::string row_;
};

// Whether runs, run_keys and run_events say what the chain says. It goes through the events run by run, as
// run_events groups them, and so has to remember one run only. That grouping is right if each event is in
// it once, a group's events share one id, and no two groups have the same.
class DerivedCheck {
 public:
  // All connections that are passed to it must see the state of the log that has HEAD.
  DerivedCheck(Database& database, Head head);

  // Between them, a check and its copies must be given each event once, and do each of the others once.
  void take_event(std::int64_t seq, const RecordView& fields);
  void take_runs(Database& database);
  void take_keys(Database& database);
  void add(const DerivedCheck& copy);

  // Reads the log again if there is one, to find its place.
  std::optional<Fault> first_fault(Database& database);

 private:
  struct Run;

  void take_member(Run& run, std::int64_t seq, const RecordView& fields);
  void count_due_rows(Run& run);
  // False for a row that is not to be counted.
  bool admit(std::int64_t run, bool is_well_typed);
  void suspect(std::int64_t seq);
  void count_again(Database& database, RowTally::Stretch stretch);

  Head head_;
  bool is_being_pruned_;
  RowTally tally_;
  std::optional<std::int64_t> first_suspect_;
};

}  // namespace sbx
