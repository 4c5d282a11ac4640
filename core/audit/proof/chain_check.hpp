#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/audit/record_view.hpp"
#include "core/audit/schema.hpp"

namespace sbx {

// Something wrong with a log.
struct Fault {
  enum class Kind { edited, removed, inserted, reordered, derived, rewritten, bad_seal };

  Kind kind = Kind::edited;
  std::int64_t seq = 0;  // the first record that it concerns; 0 if none
  std::string message;
};

constexpr std::string_view name_of(Fault::Kind kind) {
  constexpr std::string_view names[] = {"edited",  "removed",   "inserted", "reordered",
                                        "derived", "rewritten", "bad_seal"};
  return names[static_cast<std::size_t>(kind)];
}

// Follows the hashes from record to record, and works out what happened at the first that does not fit.
// It takes the first record's place on trust; see anchor_check.hpp.
class ChainCheck {
 public:
  // FIELDS are those of RECORD. ROW is its place in the table; a line of a file has none.
  void take(std::string_view record, const RecordView& fields, std::optional<std::int64_t> row);
  // HEAD is null for a file, where nothing vouches for the last record.
  void finish(const Head* head);

  const std::optional<Fault>& fault() const { return fault_; }
  // Whether all that was taken so far fits together.
  bool is_whole() const { return !fault_; }
  std::int64_t first() const { return first_; }
  std::int64_t last() const { return last_; }
  const std::string& last_hash() const { return last_hash_; }

 private:
  void begin(std::int64_t seq, const std::string& previous);
  void follow(std::string_view record, std::optional<std::int64_t> seq, const std::string& previous);
  void reconsider(std::optional<std::int64_t> seq, const std::string& previous);

  std::int64_t first_ = 0;
  std::int64_t last_ = 0;
  std::string last_hash_ = std::string(64, '0');
  std::optional<Fault> fault_;
  // After a broken link: the hash that the later of its two records would have with the right `prev`.
  std::string mended_hash_;
};

Fault missing_records(std::int64_t from, std::int64_t to, std::string_view remark = {});

}  // namespace sbx
