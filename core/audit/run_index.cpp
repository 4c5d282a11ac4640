#include "core/audit/run_index.hpp"

#include <nlohmann/json.hpp>

#include "core/audit/run_record.hpp"
#include "core/audit/schema.hpp"
#include "core/base/digest.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"

namespace sbx {
namespace {

struct KeyedFacts {
  std::string id, name, workspace, program, risk, backend;
  Strings tags;
};

void add_key(Strings& keys, RunKey kind, std::string_view value) {
  if (!value.empty()) keys.push_back(run_key(kind, value));
}

Strings fact_keys(const KeyedFacts& facts) {
  Strings keys;
  keys.reserve(9 + 2 * facts.tags.size());
  keys.push_back(run_key(RunKey::any));
  keys.push_back(run_key(RunKey::workspace, facts.workspace));
  add_key(keys, RunKey::id, facts.id);
  add_key(keys, RunKey::name, facts.name);
  add_key(keys, RunKey::risk, facts.risk);
  add_key(keys, RunKey::backend, facts.backend);
  add_key(keys, RunKey::program, base_name(facts.program));
  for (const std::string& tag : facts.tags) {
    add_key(keys, RunKey::tag, tag);
    add_key(keys, RunKey::tag, tag.substr(0, tag.find('=')));
  }
  return keys;
}

void add_end_keys(Strings& keys, std::string_view outcome, std::optional<std::int64_t> exit_code) {
  add_key(keys, RunKey::outcome, outcome);
  if (!is_unfinished_outcome(outcome) && exit_code != 0) keys.push_back(run_key(RunKey::failed));
}

}  // namespace

std::string run_key(RunKey kind, std::string_view value) {
  constexpr std::string_view names[] = {"any",  "id",      "name",    "workspace", "program",
                                        "risk", "outcome", "backend", "tag",       "failed"};
  constexpr std::size_t longest_value = 32;
  const std::string_view name = names[static_cast<std::size_t>(kind)];
  if (value.size() <= longest_value && is_utf8(value)) return cat(name, '=', value);
  return cat(name, '#', sha256_hex(value).substr(0, longest_value));
}

Strings keys_of(const Json& record) {
  const Strings argv = list_field(record, "argv");
  Strings keys =
      fact_keys({text_field(record, "id"), text_field(record, "name"), text_field(record, "workspace"),
                 argv.empty() ? "" : argv[0], text_field(record, "risk"), text_field(record, "backend"),
                 table_field(record, "tags")});
  add_end_keys(keys, text_field(record, "outcome"), number_field(record, "exit_code"));
  return keys;
}

Strings keys_of_facts(const RecordView& facts) {
  return fact_keys({facts.text("run"), facts.text("name"), facts.text("workspace"), facts.first_of("argv"),
                    facts.text("risk"), facts.text("backend"), facts.table("tags")});
}

Strings keys_of_end(const RecordView& end) {
  Strings keys;
  add_end_keys(keys, end.text("outcome"), end.number("exit_code"));
  return keys;
}

// A run's rows in run_keys.
struct KeyRows {
  Strings keys;
  std::int64_t started = 0;
};

namespace {

KeyRows key_rows_of(const std::string& id, const Json& facts, const Json& end) {
  if (facts.is_null()) return {{run_key(RunKey::id, id)}};
  const Time started = parse_time(text_field(facts, "started")).value_or(Time());
  return {keys_of(run_record(facts, end)), started.time_since_epoch().count()};
}

// SQL for whether the run of row "k" has one of COUNT keys.
std::string has_one_of_keys(std::size_t count) {
  return cat("EXISTS(SELECT 1 FROM run_keys WHERE key IN(", join(Strings(count, "?"), ","),
             ") AND started=k.started AND run=k.run)");
}

}  // namespace

// A run that has events beyond the tables.
struct RunIndex::Change {
  std::int64_t facts_seq = 0;
  std::int64_t end_seq = 0;
  Json facts = Json::value_t::null;
  Json end = Json::value_t::null;
  std::vector<std::int64_t> new_events;
  KeyRows stored, current;
};

bool satisfies(const Strings& keys, const std::vector<Strings>& wanted) {
  return std::ranges::all_of(
      wanted, [&keys](const Strings& any) { return std::ranges::find_first_of(keys, any) != keys.end(); });
}

void RunIndex::catch_up(Database& database) {
  constexpr std::int64_t batch_size = 4096;
  while (true) {
    const RunIndex index(database, batch_size);
    if (index.reached_ == 0) return;
    index.store();
  }
}

std::int64_t RunIndex::count_launched(Database& database, std::string_view workspace, Time since) {
  catch_up(database);
  return database.number(
      cat("SELECT count(*) FROM run_keys k WHERE key=? AND started>=? AND NOT ", has_one_of_keys(3)),
      {run_key(RunKey::workspace, workspace), since.time_since_epoch().count(),
       run_key(RunKey::outcome, "refused"), run_key(RunKey::outcome, "failed"),
       run_key(RunKey::outcome, "waiting")});
}

RunIndex::RunIndex(Database& database, std::int64_t most_events) : database_(database) {
  const Head head = head_of(database);
  pruned_ = head.pruned;
  Database::Rows rows = database.query("SELECT seq,record FROM events WHERE seq>? ORDER BY seq LIMIT ?",
                                       {std::max(head.indexed, pruned_), most_events});
  while (rows.next()) {
    reached_ = rows.number(0);
    take(reached_, parse_record(rows.text(1)));
  }
  for (const auto& [id, change] : changes_by_id_)
    change->current = key_rows_of(id, change->facts, change->end);
}

RunIndex::~RunIndex() = default;

void RunIndex::take(std::int64_t seq, Json event) {
  const std::string id = text_field(event, "run");
  if (id.empty()) return;
  Change& change = change_for(id, seq);
  change.new_events.push_back(seq);
  const bool has_facts = holds_facts(event);
  const bool has_end = holds_end(event);
  if (has_facts) change.facts_seq = seq;
  if (has_end) change.end_seq = seq;
  if (has_facts && has_end) change.facts = event;
  if (has_facts || has_end) (has_end ? change.end : change.facts) = std::move(event);
}

RunIndex::Change& RunIndex::change_for(const std::string& id, std::int64_t seq) {
  if (const auto known = changes_by_id_.find(id); known != changes_by_id_.end()) return *known->second;
  Database::Rows row =
      database_.query("SELECT seq,facts,ending FROM run_keys JOIN runs ON seq=run WHERE key=? AND run>?",
                      {run_key(RunKey::id, id), pruned_});
  const bool is_stored = row.next();
  const std::int64_t run = is_stored ? row.number(0) : seq;
  Change& change = *changes_.try_emplace(run, std::make_unique<Change>()).first->second;
  changes_by_id_[id] = &change;
  if (!is_stored) return change;
  change.facts_seq = row.number(1);
  change.end_seq = row.number(2);
  change.facts = event_at(change.facts_seq);
  change.end = event_at(change.end_seq);
  change.stored = key_rows_of(id, change.facts, change.end);
  return change;
}

void RunIndex::store() const {
  for (const auto& [run, change] : changes_) {
    database_.run("REPLACE INTO runs VALUES(?,?,?)", {run, change->facts_seq, change->end_seq});
    for (const std::int64_t seq : change->new_events)
      database_.run("REPLACE INTO run_events VALUES(?,?)", {run, seq});
    const KeyRows& stored = change->stored;
    const KeyRows& current = change->current;
    const bool moved = stored.started != current.started;
    for (const std::string& key : stored.keys) {
      if (!moved && contains(current.keys, key)) continue;
      database_.run("DELETE FROM run_keys WHERE key=? AND started=? AND run=?", {key, stored.started, run});
    }
    for (const std::string& key : current.keys) {
      if (!moved && contains(stored.keys, key)) continue;
      database_.run("REPLACE INTO run_keys VALUES(?,?,?)", {key, current.started, run});
    }
  }
  database_.run("UPDATE head SET indexed_seq=?", {reached_});
}

Json RunIndex::event_at(std::int64_t seq) const {
  Database::Rows row = database_.query("SELECT record FROM events WHERE seq=?", {seq});
  return row.next() ? parse_record(row.text(0)) : Json();
}

// The list that the fewest runs match, as far as a short count can tell.
const Strings& RunIndex::rarest(const RunSearch& search) const {
  const auto frequency = [&](const Strings& keys) {
    std::int64_t total = 0;
    for (const std::string& key : keys) {
      total += database_.number(
          "SELECT count(*) FROM (SELECT 1 FROM run_keys WHERE key=? AND started BETWEEN ? AND ? LIMIT 10000)",
          {key, search.since, search.before.started});
    }
    return total;
  };
  return *std::ranges::min_element(search.keys, {}, frequency);
}

void RunIndex::find_stored(const RunSearch& search, std::size_t most, std::vector<RunPosition>& found) const {
  const Strings& leading = rarest(search);
  std::string sql = "SELECT started,run FROM run_keys k WHERE key=? AND started>=? AND (started,run)<(?,?)";
  Database::Values values{"", search.since, search.before.started, search.before.run};
  for (const Strings& keys : search.keys) {
    if (&keys == &leading) continue;
    sql += cat(" AND ", has_one_of_keys(keys.size()));
    values.insert(values.end(), keys.begin(), keys.end());
  }
  sql += " ORDER BY started DESC,run DESC";
  for (const std::string& key : leading) {
    values[0] = key;
    Database::Rows rows = database_.query(sql, values);
    for (const std::size_t enough = found.size() + most; found.size() < enough && rows.next();) {
      const std::int64_t run = rows.number(1);
      if (run > pruned_ && !changes_.contains(run)) found.push_back({rows.number(0), run});
    }
  }
}

std::vector<RunPosition> RunIndex::find(const RunSearch& search, std::size_t most) const {
  std::vector<RunPosition> found;
  for (const auto& [run, change] : changes_) {
    const RunPosition position{change->current.started, run};
    const bool in_range = position.started >= search.since && position < search.before;
    if (in_range && satisfies(change->current.keys, search.keys)) found.push_back(position);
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
         std::ranges::count_if(changes_, [](const auto& entry) { return entry.second->stored.keys.empty(); });
}

Json RunIndex::record(std::int64_t run) const {
  const auto made_from = [](const Json& facts, const Json& end) {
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
