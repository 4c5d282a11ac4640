#include "core/audit/log_follower.hpp"

#include "core/audit/log_reader.hpp"

namespace sbx {

LogFollower::LogFollower(const std::string& directory, std::int64_t backlog)
    : path_(log_path(directory)), database_(open_log_if_present(path_)) {
  if (!database_) return;
  const Database::Transaction transaction(*database_, Database::Access::read);
  end_at_start_ = database_->number("SELECT max(seq) FROM events");
  Database::Rows row =
      database_->query("SELECT seq,record FROM events ORDER BY seq DESC LIMIT 1 OFFSET ?", {backlog});
  if (row.next()) last_ = {row.number(0), std::string(row.text(1))};
}

// A copy of the same chain, pruned or not, is read on from where it was left; another log from its start.
void LogFollower::reopen() {
  database_.reset();
  database_ = open_log_if_present(path_);
  if (!database_) return;
  Database::Rows row =
      database_->query("SELECT seq,record FROM events WHERE seq>=? ORDER BY seq LIMIT 1", {last_.seq});
  if (!row.next() || (row.number(0) == last_.seq && row.text(1) != last_.record)) last_ = {};
}

std::vector<LogFollower::Entry> LogFollower::next() {
  if (!database_ || database_->has_moved()) reopen();
  std::vector<Entry> entries;
  if (!database_) return entries;
  Database::Rows rows =
      database_->query("SELECT seq,record FROM events WHERE seq>? ORDER BY seq LIMIT 512", {last_.seq});
  while (rows.next()) entries.push_back({rows.number(0), std::string(rows.text(1))});
  if (!entries.empty()) last_ = entries.back();
  return entries;
}

}  // namespace sbx
