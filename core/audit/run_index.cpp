#include "core/audit/run_index.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/audit/run_record.hpp"
#include "core/audit/schema.hpp"

namespace sbx {
namespace {

Strings keys_of_record(const std::string& id, const Json& facts, const Json& end) {
  return facts.is_null() ? Strings{run_key(RunKey::id, id)} : keys_of(run_record(facts, end));
}

std::int64_t milliseconds_of(Time time) { return time.time_since_epoch().count(); }

std::int64_t place_of_event(const Json& event) {
  return number_field(event, "was_seq").value_or(number_field(event, "seq").value_or(0));
}

// SQL about the run of row "k".
std::string has_one_of_keys(std::size_t count) {
  return cat("EXISTS(SELECT 1 FROM run_keys WHERE key IN(", join(Strings(count, "?"), ","),
             ") AND run=k.run)");
}
constexpr std::string_view started_between = "(SELECT started FROM runs WHERE seq=k.run) BETWEEN ? AND ?";

}  // namespace

// A run that has events beyond the tables.
struct RunIndex::Change {
  std::string id;
  std::int64_t facts_seq = 0;
  std::int64_t end_seq = 0;
  Json facts = Json::value_t::null;
  Json end = Json::value_t::null;
  std::vector<std::int64_t> new_events;
  Strings stored_keys;  // of its record, as the tables have it
  std::set<std::string> event_keys;

  Strings keys() const { return keys_of_record(id, facts, end); }
  Time started() const { return parse_time(text_field(facts, "started")).value_or(Time()); }
};

bool RunIndex::catch_up(Database& database, std::int64_t most) {
  constexpr std::int64_t batch_size = 4096;
  for (; most > 0; most -= batch_size) {
    const RunIndex index(database, std::min(most, batch_size));
    if (index.reached_ == 0) return false;
    index.store();
    database.run("UPDATE head SET indexed_seq=?", {index.reached_});
    if (index.reached_ >= head_of(database).seq) return false;
  }
  return true;
}

void RunIndex::adopt(Database& database, const std::vector<std::int64_t>& seqs) {
  RunIndex index(database, 0);
  for (const std::int64_t seq : seqs) {
    if (Database::Rows row = database.query("SELECT record FROM events WHERE seq=?", {seq}); row.next())
      index.take(seq, row.text(0));
  }
  index.store();
}

std::int64_t RunIndex::count_launched(Database& database, std::string_view workspace) {
  catch_up(database);
  // One from the future was recorded under a wrong clock, and would count until then.
  const RunSearch hour{.since = current_time() - std::chrono::hours(1),
                       .until = current_time() + std::chrono::minutes(1)};
  return database.number(
      cat("SELECT count(*) FROM run_keys k WHERE key=? AND run>? AND ", started_between, " AND NOT ",
          has_one_of_keys(4)),
      {run_key(RunKey::workspace, workspace), RunIndex(database).span_of(hour).first,
       milliseconds_of(*hour.since), milliseconds_of(*hour.until), run_key(RunKey::outcome, "refused"),
       run_key(RunKey::outcome, "failed"), run_key(RunKey::outcome, "waiting"), run_key(RunKey::own)});
}

RunIndex::RunIndex(Database& database, std::int64_t most_events) : database_(database) {
  const Head head = head_of(database);
  pruned_ = head.pruned;
  Database::Rows rows = database.query("SELECT seq,record FROM events WHERE seq>? ORDER BY seq LIMIT ?",
                                       {std::max(head.indexed, pruned_), most_events});
  while (rows.next()) take(reached_ = rows.number(0), rows.text(1));
}

RunIndex::~RunIndex() = default;

void RunIndex::take(std::int64_t seq, std::string_view record) {
  fields_.read(record);
  const std::string id = fields_.text("run"), type = fields_.text("type");
  if (id.empty()) return;
  Change& change = change_for(id, seq);
  change.new_events.push_back(seq);
  for (std::string& key : keys_of_event(fields_)) change.event_keys.insert(std::move(key));
  const auto has = [this](std::string_view key) { return fields_.has(key); };
  const bool has_facts = holds_facts(type, has) && place_in_run(fields_) >= place_of_event(change.facts);
  const bool has_end = holds_end(type, has) && place_in_run(fields_) >= place_of_event(change.end);
  if (has_facts) change.facts_seq = seq;
  if (has_end) change.end_seq = seq;
  if (has_facts || has_end) (has_end ? change.end : change.facts) = parse_record(record);
  if (has_facts && has_end) change.facts = change.end;
}

RunIndex::Change& RunIndex::change_for(const std::string& id, std::int64_t seq) {
  if (const auto known = changes_by_id_.find(id); known != changes_by_id_.end()) return *known->second;
  Database::Rows row =
      database_.query("SELECT seq,facts,ending FROM run_keys JOIN runs ON seq=run WHERE key=? AND run>?",
                      {run_key(RunKey::id, id), pruned_});
  const bool is_stored = row.next();
  const std::int64_t run = is_stored ? row.number(0) : seq;
  Change& change = *changes_.try_emplace(run, std::make_unique<Change>()).first->second;
  changes_by_id_[change.id = id] = &change;
  if (!is_stored) return change;
  change.facts_seq = row.number(1);
  change.end_seq = row.number(2);
  change.facts = event_at(change.facts_seq);
  change.end = event_at(change.end_seq);
  change.stored_keys = change.keys();
  return change;
}

void RunIndex::store() const {
  for (const auto& [run, change] : changes_) {
    database_.run("REPLACE INTO runs VALUES(?,?,?,?)",
                  {run, change->facts_seq, change->end_seq, milliseconds_of(change->started())});
    for (const std::int64_t seq : change->new_events)
      database_.run("REPLACE INTO run_events VALUES(?,?)", {run, seq});
    Strings keys = change->keys();
    for (const std::string& key : change->stored_keys) {
      if (!contains(keys, key)) database_.run("DELETE FROM run_keys WHERE key=? AND run=?", {key, run});
    }
    std::erase_if(keys,
                  [&stored = change->stored_keys](const std::string& key) { return contains(stored, key); });
    keys.insert(keys.end(), change->event_keys.begin(), change->event_keys.end());
    for (const std::string& key : keys)
      database_.run("INSERT OR IGNORE INTO run_keys VALUES(?,?)", {key, run});
  }
}

Json RunIndex::event_at(std::int64_t seq) const {
  Database::Rows row = database_.query("SELECT record FROM events WHERE seq=?", {seq});
  return row.next() ? parse_record(row.text(0)) : Json();
}

// From the first to the last stored run of the days in question.
RunIndex::Span RunIndex::span_of(const RunSearch& search) const {
  if (!search.since && !search.until) return {pruned_, search.before};
  const std::string last = day_key(search.until.value_or(Time::max()));
  Span span{all_events, 0};
  for (std::string day = day_key(search.since.value_or(Time()));; day += '\0') {
    Database::Rows first =
        database_.query("SELECT key,run FROM run_keys WHERE key>=? ORDER BY key,run LIMIT 1", {day});
    if (!first.next() || (day = first.text(0)) > last) break;
    span = {std::min(span.first, first.number(1) - 1),
            std::max(span.second, database_.number("SELECT max(run) FROM run_keys WHERE key=?", {day}) + 1)};
  }
  return {std::max(span.first, pruned_), std::min(span.second, search.before)};
}

// The list that the fewest runs match, as far as a short count can tell.
const Strings& RunIndex::rarest(const RunSearch& search, Span span) const {
  std::vector<std::int64_t> counts;
  for (const Strings& keys : search.keys) {
    std::int64_t& total = counts.emplace_back();
    for (const std::string& key : search.keys.size() > 1 ? keys : Strings()) {
      total += database_.number(
          "SELECT count(*) FROM (SELECT 1 FROM run_keys WHERE key=? AND run>? AND run<? LIMIT 10000)",
          {key, span.first, span.second});
    }
  }
  return search.keys[std::ranges::min_element(counts) - counts.begin()];
}

void RunIndex::find_stored(const RunSearch& search, std::size_t most,
                           std::vector<std::int64_t>& found) const {
  const Span span = span_of(search);
  const Strings& leading = rarest(search, span);
  std::string sql = "SELECT run FROM run_keys k WHERE key=? AND run>? AND run<?";
  Database::Values values{"", span.first, span.second};
  for (const Strings& keys : search.keys) {
    if (&keys == &leading) continue;
    sql += cat(" AND ", has_one_of_keys(keys.size()));
    values.insert(values.end(), keys.begin(), keys.end());
  }
  if (search.since || search.until) {
    sql += cat(" AND ", started_between);
    values.insert(values.end(), {milliseconds_of(search.since.value_or(Time::min())),
                                 milliseconds_of(search.until.value_or(Time::max()))});
  }
  sql += " ORDER BY run DESC";
  for (const std::string& key : leading) {
    values[0] = key;
    Database::Rows rows = database_.query(sql, values);
    for (const std::size_t enough = found.size() + most; found.size() < enough && rows.next();) {
      if (!changes_.contains(rows.number(0))) found.push_back(rows.number(0));
    }
  }
}

bool RunIndex::matches(std::int64_t run, const Change& change, const RunSearch& search) const {
  if (run >= search.before || change.started() < search.since.value_or(Time::min()) ||
      change.started() > search.until.value_or(Time::max()))
    return false;
  const Strings keys = change.keys();
  const auto has = [&](const std::string& key) {
    return contains(keys, key) || change.event_keys.contains(key) ||
           (!change.stored_keys.empty() && !contains(change.stored_keys, key) &&
            database_.number("SELECT count(*) FROM run_keys WHERE key=? AND run=?", {key, run}) > 0);
  };
  return std::ranges::all_of(search.keys,
                             [&has](const Strings& any) { return std::ranges::any_of(any, has); });
}

std::vector<std::int64_t> RunIndex::find(const RunSearch& search, std::size_t most) const {
  std::vector<std::int64_t> found;
  for (const auto& [run, change] : changes_) {
    if (matches(run, *change, search)) found.push_back(run);
  }
  find_stored(search, most, found);
  std::sort(found.rbegin(), found.rend());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  found.resize(std::min(found.size(), most));
  return found;
}

Strings RunIndex::ids_with_prefix(std::string_view prefix, std::size_t most) const {
  Strings found;
  const std::string first = run_key(RunKey::id, prefix);
  Database::Rows rows = database_.query("SELECT key FROM run_keys WHERE key>=? AND run>?", {first, pruned_});
  while (found.size() < most && rows.next() && rows.text(0).starts_with(first)) {
    found.emplace_back(rows.text(0).substr(run_key(RunKey::id).size()));
  }
  for (const auto& [id, change] : changes_by_id_) {
    if (found.size() < most && id.starts_with(prefix) && !contains(found, id)) found.push_back(id);
  }
  return found;
}

std::int64_t RunIndex::count() const {
  return database_.number("SELECT count(*) FROM runs WHERE seq>?", {pruned_}) +
         std::ranges::count_if(changes_, [](const auto& entry) { return entry.second->stored_keys.empty(); });
}

Json RunIndex::record(std::int64_t run, bool* is_carried) const {
  const auto made_from = [is_carried](const Json& facts, const Json& end) {
    if (is_carried != nullptr) *is_carried = facts.contains("was_seq");
    return facts.is_null() ? Json() : run_record(facts, end);
  };
  if (const auto found = changes_.find(run); found != changes_.end()) {
    return made_from(found->second->facts, found->second->end);
  }
  Database::Rows row = database_.query("SELECT facts,ending FROM runs WHERE seq=?", {run});
  return row.next() ? made_from(event_at(row.number(0)), event_at(row.number(1))) : Json();
}

bool RunIndex::may_mention(std::int64_t run, std::string_view text) const {
  if (text.empty() || changes_.contains(run)) return true;
  Database::Rows row =
      database_.query("SELECT record FROM runs JOIN events ON events.seq=facts WHERE runs.seq=?", {run});
  return row.next() && mentions(row.text(0), text);
}

}  // namespace sbx
