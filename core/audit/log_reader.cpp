#include "core/audit/log_reader.hpp"

#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "core/audit/run_index.hpp"
#include "core/audit/run_record.hpp"
#include "core/audit/run_summaries.hpp"
#include "core/audit/schema.hpp"
#include "core/base/escape.hpp"

namespace sbx {
namespace {

// Runs are read in pages, each in its own transaction, because a reader holds up checkpoints.
constexpr std::size_t largest_page = 4096;
constexpr std::size_t summaries_in_page = 32768;
constexpr std::size_t fewest_summaries_from_keys = 256;
constexpr std::int64_t events_in_page = 512;
constexpr std::string_view list_hint = "see `sbx audit` for the runs on record";

std::vector<Strings> wanted_keys(const RunFilter& filter) {
  std::vector<Strings> wanted;
  const auto want = [&wanted](RunKey kind, const Strings& values) {
    if (values.empty()) return;
    wanted.emplace_back();
    for (const std::string& value : values) wanted.back().push_back(run_key(kind, value));
  };
  want(RunKey::id, filter.ids);
  want(RunKey::name, filter.names);
  for (const std::string& tag : filter.tags) want(RunKey::tag, {tag});
  want(RunKey::program, filter.programs);
  want(RunKey::workspace, filter.workspaces);
  want(RunKey::outcome, filter.outcomes);
  want(RunKey::risk, filter.risks);
  want(RunKey::backend, filter.backends);
  if (filter.failed) want(RunKey::failed, {""});
  if (wanted.empty()) want(RunKey::any, {""});
  return wanted;
}

RunSearch search_for(const RunFilter& filter) {
  RunSearch search{wanted_keys(filter)};
  // To the index, a lost run is still running or waiting.
  for (Strings& keys : search.keys) {
    if (!contains(keys, run_key(RunKey::outcome, "lost")) && !contains(keys, run_key(RunKey::failed)))
      continue;
    keys.push_back(run_key(RunKey::outcome, "running"));
    keys.push_back(run_key(RunKey::outcome, "waiting"));
  }
  if (filter.since) search.since = filter.since->time_since_epoch().count();
  if (filter.until) search.before.started = filter.until->time_since_epoch().count();
  return search;
}

class CommandSearch {
 public:
  explicit CommandSearch(const std::string& text) : text_(text) {
    if (text.find_first_of(R"(\.+*?()|[]{}^$)") != std::string::npos) {
      pattern_ = std::make_unique<RE2>(text, RE2::Quiet);
      return;
    }
    for (const std::string_view word : split(text_, ' ')) {
      const bool is_stored_as_is = std::ranges::all_of(word, [](char c) { return c > '"' && c <= '~'; });
      if (is_stored_as_is && word.size() > clue_.size()) clue_ = word;
    }
  }

  // Text that the stored record of every match holds; may be empty.
  const std::string& clue() const { return clue_; }

  bool matches(const Json& record) const {
    if (text_.empty()) return true;
    const std::string command = join(list_field(record, "argv"), " ");
    return mentions(command, text_) || (pattern_ && pattern_->ok() && RE2::PartialMatch(command, *pattern_));
  }

 private:
  std::string text_;
  std::string clue_;
  std::unique_ptr<RE2> pattern_;
};

// The next events of a run after the one at AFTER, which is moved on. Empty at the end.
std::vector<Json> event_page(Database& database, const std::string& id, std::int64_t& after) {
  std::vector<Json> events;
  const Database::Transaction transaction(database, Database::Access::read);
  const std::int64_t run = database.number("SELECT run FROM run_keys WHERE key=?", {run_key(RunKey::id, id)});
  const auto take = [&](Database::Rows rows) {
    while (std::ssize(events) < events_in_page && rows.next()) {
      after = rows.number(0);
      if (Json event = parse_record(rows.text(1)); text_field(event, "run") == id)
        events.push_back(std::move(event));
    }
  };
  take(
      database.query("SELECT seq,record FROM run_events JOIN events USING(seq) WHERE run=? AND seq>? ORDER "
                     "BY run_events.seq",
                     {run, after}));
  take(database.query("SELECT seq,record FROM events WHERE seq>? ORDER BY seq",
                      {std::max(after, head_of(database).indexed)}));
  return events;
}

}  // namespace

std::unique_ptr<Database> open_log_if_present(const std::string& path) {
  if (!log_exists(path)) return nullptr;
  auto database = std::make_unique<Database>(path, Database::Access::read, default_lock_timeout);
  return format_of(*database) == 0 ? nullptr : std::move(database);
}

struct LogReader::Found {
  std::int64_t run;
  Json record;
};

LogReader::LogReader(const std::string& directory)
    : database_(open_log_if_present(log_path(directory))), lock_(LockFile::for_reading(directory)) {}

void LogReader::each_run(const RunFilter& filter, const std::function<void(const Json&)>& visit) const {
  if (!database_) return;
  const std::vector<Strings> wanted = wanted_keys(filter);
  const CommandSearch command(filter.grep);
  RunSearch search = search_for(filter);
  std::uint64_t left = filter.limit == 0 ? std::numeric_limits<std::uint64_t>::max() : filter.limit;
  for (std::size_t page = std::min<std::uint64_t>(left, largest_page);;
       page = std::min(4 * page, largest_page)) {
    std::vector<Found> runs;
    Database::Transaction transaction(*database_, Database::Access::read);
    const RunIndex index(*database_);
    const std::vector<RunPosition> positions = index.find(search, page);
    for (const RunPosition& position : positions) {
      if (!index.may_mention(position.run, command.clue())) continue;
      Json record = index.record(position.run);
      if (!record.is_null() && command.matches(record)) runs.push_back({position.run, std::move(record)});
    }
    transaction.commit();
    mark_lost(runs);
    for (const Found& found : runs) {
      if (!satisfies(keys_of(found.record), wanted)) continue;
      visit(found.record);
      if (--left == 0) return;
    }
    if (positions.size() < page) return;
    search.before = positions.back();
  }
}

void LogReader::each_summary(const RunFilter& filter,
                             const std::function<void(const RunSummary&)>& visit) const {
  if (!filter.grep.empty() || filter.limit != 0)
    return each_run(filter, [&visit](const Json& record) { visit(summary_of(record)); });
  if (!database_) return;
  const std::vector<Strings> wanted = wanted_keys(filter);
  for (RunSearch search = search_for(filter);;) {
    Database::Transaction transaction(*database_, Database::Access::read);
    const RunIndex index(*database_);
    const std::vector<RunPosition> positions = index.find(search, summaries_in_page);
    // The keys are read for all the time that the runs span, which does not pay for a few.
    std::vector<RunSummary> summaries = positions.size() < fewest_summaries_from_keys
                                            ? std::vector<RunSummary>(positions.size())
                                            : summaries_from_keys(*database_, positions);
    std::vector<Found> unsettled;
    for (std::size_t i = 0; i < positions.size(); ++i) {
      if (!summaries[i].outcome.empty()) continue;
      Json record = index.record(positions[i].run);
      if (record.is_null()) continue;
      if (is_unfinished(record)) {
        unsettled.push_back({positions[i].run, std::move(record)});
      } else {
        summaries[i] = summary_of(record);
      }
    }
    transaction.commit();
    mark_lost(unsettled);
    for (const Found& found : unsettled) {
      if (satisfies(keys_of(found.record), wanted)) summaries.push_back(summary_of(found.record));
    }
    for (const RunSummary& summary : summaries) {
      if (!summary.outcome.empty()) visit(summary);
    }
    if (positions.size() < summaries_in_page) return;
    search.before = positions.back();
  }
}

// A run without its lock may have ended since it was read, so it is read once more.
void LogReader::mark_lost(std::vector<Found>& runs) const {
  std::vector<Found*> unheld;
  for (Found& found : runs) {
    if (is_unfinished(found.record) && !lock_.is_alive(text_field(found.record, "id")))
      unheld.push_back(&found);
  }
  if (unheld.empty()) return;
  const Database::Transaction transaction(*database_, Database::Access::read);
  const RunIndex index(*database_);
  for (Found* found : unheld) {
    if (Json record = index.record(found->run); !record.is_null()) found->record = std::move(record);
    if (is_unfinished(found->record)) found->record["outcome"] = "lost";
  }
}

std::string LogReader::newest_id(RunFilter filter) const {
  std::string id;
  filter.limit = 1;
  each_run(filter, [&id](const Json& record) { id = text_field(record, "id"); });
  return id;
}

std::string LogReader::id_with_prefix(std::string_view prefix) const {
  if (!database_ || prefix.empty()) return {};
  const Database::Transaction transaction(*database_, Database::Access::read);
  const Strings ids = RunIndex(*database_).ids_with_prefix(prefix, 2);
  if (ids.size() > 1) {
    throw Error(cat("more than one run's id starts with ", prefix, ", such as ", join(ids, " and ")),
                "give more of the id");
  }
  return ids.empty() ? std::string() : ids[0];
}

std::string LogReader::resolve(std::string_view reference, const Strings& workspaces) const {
  if (reference == "last") {
    std::string id = newest_id({.workspaces = workspaces});
    if (id.empty()) throw Error("no run is on record for this workspace", std::string(list_hint));
    return id;
  }
  const Strings given{std::string(reference)};
  std::string id = newest_id({.ids = given});
  if (id.empty()) id = newest_id({.names = given, .workspaces = workspaces});
  if (id.empty()) id = newest_id({.names = given});
  if (id.empty()) id = id_with_prefix(reference);
  if (id.empty())
    throw Error(cat("no run has the id or name ", shell_quote(reference)), std::string(list_hint));
  return id;
}

Json LogReader::run(const std::string& id) const {
  // Asked first: a run that ends in between then shows its end, and is not taken for lost.
  const bool alive = lock_.is_alive(id);
  if (database_) {
    const Database::Transaction transaction(*database_, Database::Access::read);
    const RunIndex index(*database_);
    for (const RunPosition& position : index.find(search_for({.ids = {id}}), 1)) {
      Json record = index.record(position.run);
      if (record.is_null()) break;
      if (is_unfinished(record) && !alive) record["outcome"] = "lost";
      return record;
    }
  }
  throw Error(cat("the log does not hold the start of run ", id), std::string(list_hint));
}

void LogReader::each_event(const std::string& id, const std::function<void(const Json&)>& visit) const {
  for (std::int64_t after = 0; database_;) {
    const std::vector<Json> events = event_page(*database_, id, after);
    for (const Json& event : events) visit(event);
    if (std::ssize(events) < events_in_page) return;
  }
}

}  // namespace sbx
