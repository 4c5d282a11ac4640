#include "core/audit/log_reader.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "core/audit/proof/verify.hpp"
#include "core/audit/run_index.hpp"
#include "core/audit/run_record.hpp"
#include "core/audit/run_summaries.hpp"
#include "core/audit/schema.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/base/path.hpp"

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
  want(RunKey::session, filter.sessions);
  for (const std::string& tag : filter.tags) want(RunKey::tag, {tag});
  want(RunKey::program, filter.programs);
  want(RunKey::workspace, filter.workspaces);
  want(RunKey::outcome, filter.outcomes);
  want(RunKey::risk, filter.risks);
  want(RunKey::backend, filter.backends);
  if (filter.failed) want(RunKey::failed, {""});
  if (filter.attention) want(RunKey::attention, {""});
  if (wanted.empty()) want(RunKey::any, {""});
  return wanted;
}

RunSearch search_for(const RunFilter& filter) {
  RunSearch search{wanted_keys(filter), filter.since, filter.until};
  // To the index, a lost run is still running or waiting.
  for (Strings& keys : search.keys) {
    if (!contains(keys, run_key(RunKey::outcome, "lost")) && !contains(keys, run_key(RunKey::failed)))
      continue;
    keys.push_back(run_key(RunKey::outcome, "running"));
    keys.push_back(run_key(RunKey::outcome, "waiting"));
  }
  if (!filter.started.empty()) search.keys.emplace_back();
  for (const std::string& program : filter.started)
    search.keys.back().insert(search.keys.back().end(),
                              {run_key(RunKey::started, program), run_key(RunKey::program, program)});
  if (!filter.reached.empty()) search.keys.emplace_back();
  for (const std::string& host : filter.reached) search.keys.back().push_back(run_key(RunKey::reached, host));
  if (filter.files.size() == 1) {
    for (const std::string& key : keys_for_glob(filter.files[0])) search.keys.push_back({key});
  } else if (!filter.files.empty()) {
    search.keys.emplace_back();
    for (const std::string& pattern : filter.files)
      search.keys.back().push_back(keys_for_glob(pattern).back());
  }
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

// Gives VISIT the next records after the one at AFTER, which is moved on, and says how many. They are the
// run's, and then all that are not yet indexed.
std::int64_t each_in_page(Database& database, const std::string& id, std::int64_t& after,
                          const std::function<void(std::string_view)>& visit) {
  const Database::Transaction transaction(database, Database::Access::read);
  const Head head = head_of(database);
  const std::int64_t run = database.number("SELECT run FROM run_keys WHERE key=? AND run>?",
                                           {run_key(RunKey::id, id), head.pruned});
  std::int64_t count = 0;
  const auto take = [&](Database::Rows rows) {
    for (; count < events_in_page && rows.next(); ++count) {
      after = rows.number(0);
      visit(rows.text(1));
    }
  };
  take(
      database.query("SELECT seq,record FROM run_events JOIN events USING(seq) WHERE run=? AND seq>? ORDER "
                     "BY run_events.seq",
                     {run, after}));
  take(database.query("SELECT seq,record FROM events WHERE seq>? ORDER BY seq",
                      {std::max({after, head.indexed, head.pruned})}));
  return count;
}

// As they were first written, and in that order.
std::vector<Json> carried_events_of(Database& database, const std::string& id) {
  std::vector<Json> events;
  const bool has_been_pruned = head_of(database).pruned > 0 || database.path().empty();
  for (std::int64_t after = 0, count = events_in_page; has_been_pruned && count == events_in_page;) {
    count = each_in_page(database, id, after, [&](std::string_view record) {
      Json event = mentions(record, R"("was_seq":)") ? parse_record(record) : Json();
      if (text_field(event, "run") != id || !event.contains("was_seq")) return;
      event["seq"] = number_field(event, "was_seq").value_or(0);
      event["time"] = text_field(event, "was_time");
      for (const char* key : {"was_seq", "was_time"}) event.erase(key);
      events.push_back(std::move(event));
    });
  }
  std::ranges::sort(events, {}, [](const Json& event) { return number_field(event, "seq"); });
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
  bool is_carried = false;
};

LogReader::LogReader(const std::string& directory)
    : database_(open_log_if_present(log_path(directory))), lock_(LockFile::for_reading(directory)) {
  if (!database_ || format_of(*database_) == current_log_format) return;
  Database::Transaction transaction(*database_, Database::Access::read);
  shadow_derived_tables(*database_);
  RunIndex::catch_up(*database_);
  transaction.commit();
}

LogReader::LogReader(const Fd& exported)
    : database_(std::make_unique<Database>("", Database::Access::write, Duration())) {
  upgrade(*database_);
  Database::Transaction transaction(*database_, Database::Access::write);
  RecordView fields;
  ChainCheck chain;
  std::int64_t count = 0;
  each_line_of_export(exported.get(), [&](std::string_view line) {
    // As editors and shells save it.
    if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
    if ((line = trim(line)).empty()) return;
    if (!fields.read(line) || !fields.number("seq"))
      throw Error(cat("record ", count + 1, " of the export is not one of sbx's"),
                  "make it with `sbx audit export`, in the format jsonl");
    chain.take(line, fields, std::nullopt);
    database_->run("INSERT INTO events VALUES(?,?)", {++count, line});
  });
  if (count == 0) throw Error("the export holds no records", "make it with `sbx audit export`");
  if (const std::optional<Fault>& fault = chain.fault()) warn("the export is not whole: " + fault->message);
  database_->run("UPDATE head SET seq=?", {count});
  RunIndex::catch_up(*database_);
  transaction.commit();
}

bool LogReader::is_alive(const std::string& id) const { return !lock_ || lock_->is_alive(id); }

bool LogReader::has_changed(const std::string& id, const Strings& patterns) const {
  const auto matches = [&patterns](const std::string& path) {
    return path.starts_with('/') && std::ranges::any_of(patterns, [&path](const std::string& one) {
             return pattern_covers(one, path);
           });
  };
  bool is_found = false;
  RecordView fields;
  for (std::int64_t after = 0, count = events_in_page; !is_found && count == events_in_page;) {
    count = each_in_page(*database_, id, after, [&](std::string_view record) {
      if (is_found || !mentions(record, R"("type":"change")") || !fields.read(record)) return;
      is_found = fields.text("run") == id && (matches(fields.text("path")) || matches(fields.text("from")));
    });
  }
  return is_found;
}

void LogReader::each_run(const RunFilter& filter, const std::function<void(const Json&)>& visit) const {
  if (!database_) return;
  const std::vector<Strings> wanted = wanted_keys(filter);
  const CommandSearch command(filter.grep);
  RunSearch search = search_for(filter);
  std::uint64_t left = filter.limit == 0 ? std::numeric_limits<std::uint64_t>::max() : filter.limit;
  // They began before all others, wherever their events are now.
  std::vector<Found> carried;
  for (std::size_t page = std::min<std::uint64_t>(left, largest_page);;
       page = std::min(4 * page, largest_page)) {
    std::vector<Found> runs;
    Database::Transaction transaction(*database_, Database::Access::read);
    const RunIndex index(*database_);
    const std::vector<std::int64_t> positions = index.find(search, page);
    for (const std::int64_t run : positions) {
      if (!index.may_mention(run, command.clue())) continue;
      Found found{run};
      found.record = index.record(run, &found.is_carried);
      if (!found.record.is_null() && command.matches(found.record)) runs.push_back(std::move(found));
    }
    transaction.commit();
    mark_lost(runs);
    for (Found& found : runs) {
      const bool has_started =
          !contains(std::array{"refused", "failed", "waiting"}, text_field(found.record, "outcome"));
      if (!satisfies(keys_of(found.record), wanted) || (!filter.started.empty() && !has_started) ||
          (filter.skips_sessions_own && is_sessions_own(found.record)) ||
          (!filter.files.empty() && !has_changed(text_field(found.record, "id"), filter.files)))
        continue;
      if (found.is_carried) {
        carried.push_back(std::move(found));
        continue;
      }
      visit(found.record);
      if (--left == 0) return;
    }
    if (positions.size() < page) break;
    search.before = positions.back();
  }
  for (std::size_t i = 0; i < carried.size() && i < left; ++i) visit(carried[i].record);
}

void LogReader::each_summary(const RunFilter& filter,
                             const std::function<void(const RunSummary&)>& visit) const {
  if (!filter.grep.empty() || filter.limit != 0 || !filter.files.empty() || !filter.started.empty())
    return each_run(filter, [&visit](const Json& record) { visit(summary_of(record)); });
  if (!database_) return;
  const std::vector<Strings> wanted = wanted_keys(filter);
  for (RunSearch search = search_for(filter);;) {
    Database::Transaction transaction(*database_, Database::Access::read);
    const RunIndex index(*database_);
    const std::vector<std::int64_t> positions = index.find(search, summaries_in_page);
    // The keys are read for all the time that the runs span, which does not pay for a few.
    std::vector<RunSummary> summaries = positions.size() < fewest_summaries_from_keys
                                            ? std::vector<RunSummary>(positions.size())
                                            : summaries_from_keys(*database_, positions);
    std::vector<Found> unsettled;
    for (std::size_t i = 0; i < positions.size(); ++i) {
      if (!summaries[i].outcome.empty()) continue;
      Json record = index.record(positions[i]);
      if (record.is_null()) continue;
      if (is_unfinished(record)) {
        unsettled.push_back({positions[i], std::move(record)});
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
    if (is_unfinished(found.record) && !is_alive(text_field(found.record, "id"))) unheld.push_back(&found);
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
    std::string id = newest_id({.workspaces = workspaces, .skips_sessions_own = true});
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
  const bool alive = is_alive(id);
  if (database_) {
    const Database::Transaction transaction(*database_, Database::Access::read);
    const RunIndex index(*database_);
    for (const std::int64_t position : index.find(search_for({.ids = {id}}), 1)) {
      Json record = index.record(position);
      if (record.is_null()) break;
      if (is_unfinished(record) && !alive) record["outcome"] = "lost";
      return record;
    }
  }
  throw Error(cat("the log does not hold the start of run ", id), std::string(list_hint));
}

void LogReader::each_event(const std::string& id, const std::function<void(const Json&)>& visit) const {
  if (!database_) return;
  // Exports that were joined can hold an event twice.
  std::optional<std::int64_t> last_carried;
  for (const Json& event : carried_events_of(*database_, id)) {
    if (std::exchange(last_carried, number_field(event, "seq")) != number_field(event, "seq")) visit(event);
  }
  RecordView fields;
  for (std::int64_t after = 0, count = events_in_page; count == events_in_page;) {
    std::vector<Json> events;
    count = each_in_page(*database_, id, after, [&](std::string_view record) {
      if (fields.read(record) && fields.text("run") == id && !fields.has("was_seq") &&
          fields.number("seq") > last_carried)
        events.push_back(parse_record(record));
    });
    for (const Json& event : events) {
      if (!event.is_null()) visit(event);
    }
  }
}

}  // namespace sbx
