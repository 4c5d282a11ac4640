#include "core/audit/proof/derived_check.hpp"

#include <sodium.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "core/audit/run_keys.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/error.hpp"
#include "core/base/time.hpp"

namespace sbx {
namespace {

// Two passes narrow a difference among 16 million records down to one.
constexpr std::int64_t tally_sums = 4096;

}  // namespace

RowTally::RowTally(Stretch stretch)
    : stretch_(stretch),
      width_(std::max<std::int64_t>(stretch.to - stretch.from, 0) / tally_sums + 1),
      sums_(tally_sums) {
  if (::getentropy(key_.data(), key_.size()) != 0) throw system_error("get random bytes", errno);
}

void RowTally::count(Side side, std::int64_t seq, std::initializer_list<std::int64_t> numbers,
                     std::string_view text) {
  if (seq < stretch_.from || seq > stretch_.to) return;
  row_.assign(reinterpret_cast<const char*>(&seq), sizeof seq);
  row_.append(reinterpret_cast<const char*>(numbers.begin()), numbers.size() * sizeof seq).append(text);
  std::uint64_t digest = 0;
  crypto_shorthash(reinterpret_cast<unsigned char*>(&digest),
                   reinterpret_cast<const unsigned char*>(row_.data()), row_.size(), key_.data());
  sums_[(seq - stretch_.from) / width_] += side == Side::due ? digest : -digest;
}

void RowTally::add(const RowTally& copy) {
  std::ranges::transform(sums_, copy.sums_, sums_.begin(), std::plus());
}

std::optional<RowTally::Stretch> RowTally::first_difference() const {
  const auto found = std::ranges::find_if(sums_, [](std::uint64_t sum) { return sum != 0; });
  if (found == sums_.end()) return std::nullopt;
  const std::int64_t from = stretch_.from + (found - sums_.begin()) * width_;
  return Stretch{from, std::min(from + width_ - 1, stretch_.to)};
}

namespace {

using Side = RowTally::Side;

// Keeps equal rows of different tables apart.
constexpr std::int64_t in_runs = 1, in_run_keys = 2, in_run_events = 3;

}  // namespace

struct DerivedCheck::Run {
  std::int64_t seq = 0;
  std::string id;
  std::int64_t facts_seq = 0, end_seq = 0;
  std::int64_t facts_place = 0, end_place = 0;
  std::int64_t started = 0;
  std::string_view outcome_without_end;
  Strings keys, end_keys;
  std::set<std::string> event_keys;
};

DerivedCheck::DerivedCheck(Database& database, Head head)
    : head_(std::move(head)),
      is_being_pruned_(database.number("SELECT EXISTS(SELECT 1 FROM events WHERE seq<=?)", {head_.pruned}) !=
                       0),
      tally_({std::max<std::int64_t>(head_.pruned, 0), head_.indexed}) {
  if (head_.indexed > head_.seq || head_.indexed < 0) suspect(head_.seq);
}

void DerivedCheck::take_event(std::int64_t seq, const RecordView& fields) {
  if (seq > head_.pruned && !fields.text("run").empty()) tally_.count(Side::due, seq, {in_run_events});
}

void DerivedCheck::take_runs(Database& database) {
  Run run;
  RecordView fields;
  for (Database::Rows rows = database.query("SELECT run,m.seq,record FROM run_events m LEFT JOIN events e "
                                            "ON e.seq=m.seq ORDER BY run,m.seq");
       rows.next();) {
    const bool is_well_typed = rows.is_number(0) && rows.is_number(1);
    const std::int64_t first = rows.number(0);
    if (!admit(first, is_well_typed)) continue;
    fields.read(rows.text(2));
    if (first != run.seq) {
      count_due_rows(run);
      run = {first, fields.text("run")};
      if (rows.number(1) != first) suspect(first);
    }
    take_member(run, rows.number(1), fields);
  }
  count_due_rows(run);
  for (Database::Rows rows = database.query("SELECT seq,facts,ending,started FROM runs"); rows.next();) {
    if (admit(rows.number(0), rows.is_number(1) && rows.is_number(2) && rows.is_number(3)))
      tally_.count(Side::stored, rows.number(0), {in_runs, rows.number(1), rows.number(2), rows.number(3)});
  }
}

void DerivedCheck::take_member(Run& run, std::int64_t seq, const RecordView& fields) {
  tally_.count(Side::stored, seq, {in_run_events});
  if (seq > head_.indexed || run.id.empty() || fields.text("run") != run.id) suspect(seq);
  const std::string type = fields.text("type");
  const auto has = [&fields](std::string_view key) { return fields.has(key); };
  for (std::string& key : keys_of_event(fields)) run.event_keys.insert(std::move(key));
  if (holds_facts(type, has) && place_in_run(fields) >= run.facts_place) {
    run.facts_place = place_in_run(fields);
    run.facts_seq = seq;
    run.started = parse_time(fields.text("started")).value_or(Time()).time_since_epoch().count();
    run.outcome_without_end = unfinished_outcome(type);
    run.keys = keys_of_facts(fields);
  }
  if (holds_end(type, has) && place_in_run(fields) >= run.end_place) {
    run.end_place = place_in_run(fields);
    run.end_seq = seq;
    run.end_keys = keys_of_end(fields);
  }
}

void DerivedCheck::count_due_rows(Run& run) {
  if (run.seq == 0) return;
  tally_.count(Side::due, run.seq, {in_runs, run.facts_seq, run.end_seq, run.started});
  Strings& keys = run.keys;
  if (run.facts_seq == 0) {
    keys = {run_key(RunKey::id, run.id)};
  } else if (run.end_seq == 0) {
    keys.push_back(run_key(RunKey::outcome, run.outcome_without_end));
  } else {
    std::ranges::move(run.end_keys, std::back_inserter(keys));
  }
  for (auto key = keys.begin(); key != keys.end(); ++key) {
    if (std::find(keys.begin(), key, *key) == key) tally_.count(Side::due, run.seq, {in_run_keys}, *key);
  }
  for (const std::string& key : run.event_keys) tally_.count(Side::due, run.seq, {in_run_keys}, key);
}

void DerivedCheck::take_keys(Database& database) {
  const std::string id_prefix = run_key(RunKey::id);
  std::string last_id;
  std::int64_t last_run = 0;
  for (Database::Rows rows = database.query("SELECT key,run FROM run_keys ORDER BY key"); rows.next();) {
    const bool is_well_typed = rows.is_text(0) && rows.is_number(1);
    const std::int64_t run = rows.number(1);
    if (!admit(run, is_well_typed)) continue;
    const std::string_view key = rows.text(0);
    tally_.count(Side::stored, run, {in_run_keys}, key);
    if (!key.starts_with(id_prefix)) continue;
    if (key == last_id) suspect(std::max(run, last_run));
    last_id = key;
    last_run = run;
  }
}

bool DerivedCheck::admit(std::int64_t run, bool is_well_typed) {
  if (run <= head_.pruned && is_being_pruned_) return false;
  const bool fits = is_well_typed && run > head_.pruned && run <= head_.indexed;
  if (!fits) suspect(run);
  return fits;
}

void DerivedCheck::suspect(std::int64_t seq) { first_suspect_ = std::min(first_suspect_.value_or(seq), seq); }

void DerivedCheck::add(const DerivedCheck& copy) {
  tally_.add(copy.tally_);
  if (copy.first_suspect_) suspect(*copy.first_suspect_);
}

void DerivedCheck::count_again(Database& database, RowTally::Stretch stretch) {
  tally_ = RowTally(stretch);
  RecordView fields;
  for (Database::Rows rows = database.query("SELECT seq,record FROM events WHERE seq BETWEEN ? AND ?",
                                            {stretch.from, stretch.to});
       rows.next();) {
    fields.read(rows.text(1));
    take_event(rows.number(0), fields);
  }
  take_runs(database);
  take_keys(database);
}

std::optional<Fault> DerivedCheck::first_fault(Database& database) {
  std::optional<RowTally::Stretch> stretch = tally_.first_difference();
  while (stretch && stretch->from < stretch->to) {
    count_again(database, *stretch);
    stretch = tally_.first_difference().value_or(RowTally::Stretch{stretch->from, stretch->from});
  }
  if (stretch) suspect(stretch->from);
  if (!first_suspect_) return std::nullopt;
  return Fault{Fault::Kind::derived, *first_suspect_,
               cat("the derived tables disagree with the chain at record ", *first_suspect_,
                   ", so lists may hide or misreport runs; the chain is whole, and sbx-audit(5) says how to "
                   "rebuild them")};
}

}  // namespace sbx
