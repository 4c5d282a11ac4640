#include "core/audit/proof/verify.hpp"

#include <fcntl.h>

#include <future>

#include "core/audit/log_reader.hpp"
#include "core/audit/proof/anchor_check.hpp"
#include "core/audit/proof/derived_check.hpp"
#include "core/base/time.hpp"
#include "core/sys/fd.hpp"

namespace sbx {
namespace {

// Far beyond what a command line can make of a record.
constexpr std::size_t longest_line = 256 << 20;

std::optional<Fault> fault_in_seals(const LogExpectation& expected) {
  std::size_t number = 0;
  for (const Seal& seal : expected.seals) {
    const std::string which = expected.seals.size() == 1 ? "the seal" : cat("seal ", ++number);
    if (!seal.is_genuine())
      return Fault{Fault::Kind::bad_seal, 0,
                   cat(which, " was altered, or is none: its signature does not fit")};
    if (!expected.public_key.empty() && seal.public_key != expected.public_key) {
      return Fault{Fault::Kind::bad_seal, 0,
                   cat(which, " is forged, or is of another log: its key is ", seal.public_key, ", not ",
                       expected.public_key)};
    }
  }
  return std::nullopt;
}

class RecordsCheck {
 public:
  explicit RecordsCheck(const LogExpectation& expected) : anchors_(expected.seals, expected.after) {}

  const RecordView& take(std::string_view record, std::optional<std::int64_t> row) {
    ++events_;
    fields_.read(record);
    chain_.take(record, fields_, row);
    anchors_.take(fields_, chain_);
    return fields_;
  }

  Verification finish(const Head* head) {
    chain_.finish(head);
    return {anchors_.first_fault(chain_), events_,           chain_.first(),   chain_.last(),
            chain_.last_hash(),           anchors_.pruned(), anchors_.sealed()};
  }

 private:
  RecordView fields_;
  ChainCheck chain_;
  AnchorCheck anchors_;
  std::int64_t events_ = 0;
};

// Two connections that see the same state of the log, and go on seeing it.
class TwinReaders {
 public:
  TwinReaders(Database& one, Database& other) {
    // A commit that falls between the two beginnings changes this number for the first connection.
    for (int tries = 1;; ++tries) {
      // It changes every time for a connection that cannot write the shared memory.
      constexpr int many = 20;
      if (const std::optional<Error> fault = tries == many ? access_error_among(one.path()) : std::nullopt)
        throw Error(*fault);
      one_.emplace(one, Database::Access::read);
      const std::int64_t version = one.number("PRAGMA data_version");
      other_.emplace(other, Database::Access::read);
      head_of(other);
      one_.emplace(one, Database::Access::read);
      if (one.number("PRAGMA data_version") == version) return;
    }
  }

 private:
  std::optional<Database::Transaction> one_, other_;
};

Verification verify_tables(Database& database, Database& twin, const LogExpectation& expected) {
  const TwinReaders readers(database, twin);
  const Head head = head_of(database);
  RecordsCheck records(expected);
  // Nothing reads those of an older format.
  const bool has_index = format_of(database) == current_log_format;
  DerivedCheck derived(database, head);
  auto tables =
      std::async(std::launch::async | std::launch::deferred, [copy = derived, &twin, has_index]() mutable {
        if (!has_index) return copy;
        copy.take_runs(twin);
        copy.take_keys(twin);
        return copy;
      });
  for (Database::Rows rows = database.query("SELECT seq,record FROM events ORDER BY seq"); rows.next();) {
    const std::int64_t seq = rows.number(0);
    derived.take_event(seq, records.take(rows.text(1), seq));
  }
  Verification result = records.finish(&head);
  if (result.fault) return result;
  if (head.pruned != result.pruned) {
    const std::int64_t seq = std::min(head.pruned, result.pruned) + 1;
    result.fault = {Fault::Kind::derived, seq,
                    cat("the table `head` disagrees with the chain on whether record ", seq, " is pruned")};
    return result;
  }
  if (!has_index) return result;
  derived.add(tables.get());
  result.fault = derived.first_fault(database);
  return result;
}

}  // namespace

Verification verify_log(const std::string& directory, const LogExpectation& expected) {
  if (auto fault = fault_in_seals(expected)) return {std::move(fault)};
  const std::unique_ptr<Database> database = open_log_if_present(log_path(directory));
  if (!database) return RecordsCheck(expected).finish(nullptr);
  Database twin(database->path(), Database::Access::read, default_lock_timeout);
  return verify_tables(*database, twin, expected);
}

void each_line_of_export(int fd, const std::function<void(std::string_view)>& visit) {
  std::string block(1 << 18, '\0'), line;
  while (const ssize_t size = retry([&] { return ::read(fd, block.data(), block.size()); })) {
    if (size < 0) throw system_error("read the exported log", errno);
    std::string_view rest(block.data(), size);
    for (std::size_t end = 0; (end = rest.find('\n')) != std::string_view::npos;
         rest.remove_prefix(end + 1)) {
      visit(line.append(rest.substr(0, end)));
      line.clear();
    }
    if (line.append(rest).size() > longest_line) break;
  }
  if (!line.empty()) visit(line.size() > longest_line ? std::string_view() : line);
}

Verification verify_export(int fd, const LogExpectation& expected) {
  if (auto fault = fault_in_seals(expected)) return {std::move(fault)};
  RecordsCheck records(expected);
  each_line_of_export(fd, [&records](std::string_view line) { records.take(line, std::nullopt); });
  Verification result = records.finish(nullptr);
  if (!result.fault && result.events == 0 && expected.after == 0)
    result.fault = {Fault::Kind::removed, 0, "the file holds no records"};
  return result;
}

Seal seal_log(const std::string& directory) {
  const Verification log = verify_log(directory);
  if (log.fault) throw Error(cat("the log is not sealed, since ", log.fault->message));
  if (log.events == 0) throw Error("the log is empty, so there is nothing to seal");
  // Or a power loss could take sealed records, and look like a cut. SQLite holds no lock on this file.
  const Fd newest(::open(write_ahead_path(log_path(directory)).c_str(), O_RDONLY | O_CLOEXEC));
  if (newest && ::fdatasync(newest.get()) != 0) throw log_access_error(log_path(directory), errno);
  Seal seal{format_time(current_time()), log.first, log.last, log.hash};
  seal.sign(SigningKey(directory));
  return seal;
}

}  // namespace sbx
