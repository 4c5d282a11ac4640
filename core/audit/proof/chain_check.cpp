#include "core/audit/proof/chain_check.hpp"

#include "core/base/digest.hpp"

namespace sbx {
namespace {

// Far enough from the end of the type that no sum overflows.
constexpr std::int64_t highest_seq = std::int64_t{1} << 62;

bool is_no_hash(std::string_view hash) { return hash == std::string(64, '0'); }

Fault edited_record(std::int64_t seq, std::string_view evidence) {
  return {Fault::Kind::edited, seq, cat("record ", seq, " was edited: ", evidence)};
}

Fault inserted_record(std::int64_t seq, std::string_view evidence) {
  return {Fault::Kind::inserted, seq, cat("a record was inserted at ", seq, ": ", evidence)};
}

Fault misplaced_record(std::int64_t seq) {
  return {Fault::Kind::reordered, seq, cat("record ", seq, " is out of order: it comes after a later one")};
}

}  // namespace

Fault missing_records(std::int64_t from, std::int64_t to, std::string_view remark) {
  return {Fault::Kind::removed, from,
          cat(from == to ? cat("record ", from, " was") : cat("records ", from, " to ", to, " were"),
              " removed", remark)};
}

void ChainCheck::take(std::string_view record, const RecordView& fields, std::optional<std::int64_t> row) {
  std::optional<std::int64_t> seq = fields.number("seq");
  if (seq && (*seq < 1 || *seq > highest_seq)) seq.reset();
  const std::string previous = fields.text("prev");
  if (fault_) return reconsider(seq, previous);
  if (row && (*row < 1 || *row > highest_seq)) {
    fault_ = inserted_record(*row, "no record has such a number");
    return;
  }
  if (first_ == 0) begin(row.value_or(is_no_hash(previous) ? 1 : seq.value_or(1)), previous);
  follow(record, seq, previous);
  if (!fault_ && row && *row != last_) fault_ = edited_record(last_, cat("it is stored as number ", *row));
}

void ChainCheck::begin(std::int64_t seq, const std::string& previous) {
  first_ = seq;
  last_ = seq - 1;
  if (seq > 1) last_hash_ = previous;
}

void ChainCheck::follow(std::string_view record, std::optional<std::int64_t> seq,
                        const std::string& previous) {
  const std::int64_t due = last_ + 1;
  const bool is_linked = previous == last_hash_;
  if (seq == due && is_linked) {
    last_ = due;
    last_hash_ = sha256_hex(record);
  } else if (!seq) {
    fault_ = edited_record(due, "what stands in its place is not a record");
  } else if (is_linked) {
    fault_ = edited_record(due, cat("it calls itself ", *seq));
  } else if (*seq > due) {
    fault_ = missing_records(due, *seq - 1);
  } else if (*seq < first_) {
    fault_ = misplaced_record(*seq);
  } else if (*seq < due) {
    fault_ = inserted_record(*seq == last_ ? last_ : due, cat("there are two with the number ", *seq));
  } else if (due == first_) {
    fault_ = edited_record(due, "its `prev` is not that of a first record");
  } else {
    fault_ = edited_record(last_, cat("its hash is not the one that record ", due, " holds"));
    if (const std::size_t at = record.find(cat('"', previous, '"')); at != std::string_view::npos)
      mended_hash_ = sha256_hex(std::string(record).replace(at + 1, previous.size(), last_hash_));
  }
}

// What follows a fault can show it to be of another kind.
void ChainCheck::reconsider(std::optional<std::int64_t> seq, const std::string& previous) {
  if (!fault_) return;
  const std::int64_t due = last_ + 1;
  if (!mended_hash_.empty() && previous == mended_hash_) {
    fault_ = edited_record(due, "its `prev` was changed");
  } else if (seq == due && previous == last_hash_ && fault_->kind == Fault::Kind::removed) {
    fault_ = misplaced_record(due);
  } else if (seq == due && previous == last_hash_ && fault_->kind == Fault::Kind::edited) {
    fault_ = inserted_record(due, "the real one comes later");
  }
  mended_hash_.clear();
}

void ChainCheck::finish(const Head* head) {
  if (head == nullptr) return;
  if (fault_) return reconsider(std::nullopt, head->hash);
  if (head->seq > last_) {
    fault_ = missing_records(std::max(last_, std::min(head->pruned, head->seq - 1)) + 1, head->seq,
                             " from the end");
  } else if (head->seq < last_) {
    fault_ = inserted_record(head->seq + 1, cat("the log should end with record ", head->seq));
  } else if (head->hash != last_hash_) {
    fault_ = edited_record(last_, "its hash is not the one that is stored for the newest record");
  }
}

}  // namespace sbx
