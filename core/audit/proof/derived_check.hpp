#pragma once

#include <cstdint>
#include <optional>

#include "core/audit/proof/fault.hpp"
#include "core/audit/proof/row_tally.hpp"
#include "core/audit/record_view.hpp"
#include "core/audit/schema.hpp"

namespace sbx {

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
