#include "core/audit/proof/anchor_check.hpp"

namespace sbx {

AnchorCheck::AnchorCheck(std::vector<Seal> seals, std::int64_t after)
    : seals_(std::move(seals)), after_(after) {
  std::ranges::sort(seals_, {}, &Seal::seq);
  for (const Seal& seal : seals_) vouched_ = std::max(vouched_, seal.first - 1);
}

void AnchorCheck::take(const RecordView& fields, const ChainCheck& chain) {
  if (!first_previous_) {
    first_previous_ = fields.text("prev");
    if (chain.is_whole()) compare_seals(chain.first() - 1, *first_previous_);
  }
  if (chain.is_whole()) compare_seals(chain.last(), chain.last_hash());
  if (fields.has("through") && fields.text("type") == "prune") take_prune(fields, chain);
}

void AnchorCheck::take_prune(const RecordView& fields, const ChainCheck& chain) {
  newest_prune_record_ = fields.number("seq").value_or(0);
  const std::int64_t through = fields.number("through").value_or(0);
  const std::string hash = fields.text("hash");
  if (through >= newest_prune_record_ || (through == chain.first() - 1 && hash != first_previous_)) return;
  pruned_ = std::max(pruned_, through);
  const std::string key = fields.text("public_key");
  if (std::ranges::find(seals_, key, &Seal::public_key) != seals_.end() &&
      is_signed_by(key, prune_statement(through, hash, fields.text("before")),
                   fields.text("signature_r") + fields.text("signature_s"))) {
    vouched_ = std::max(vouched_, through);
  }
}

void AnchorCheck::compare_seals(std::int64_t seq, const std::string& hash) {
  for (; !mismatch_ && next_seal_ < seals_.size() && seals_[next_seal_].seq <= seq; ++next_seal_) {
    const Seal& seal = seals_[next_seal_];
    if (seal.seq < seq) continue;
    if (seal.hash == hash) {
      sealed_ = seq;
    } else {
      mismatch_ = {Fault::Kind::rewritten, seq,
                   cat("record ", seq, " is not the one that was sealed at ", seal.time,
                       ": the chain was rewritten at or before it",
                       sealed_ > 0 ? cat(" and after record ", sealed_) : "", ", or this is another log")};
    }
  }
}

std::optional<Fault> AnchorCheck::start_fault(const ChainCheck& chain) const {
  const std::int64_t absent = chain.first() - 1;
  if (const std::int64_t excused = std::max(after_, pruned_); absent > excused)
    return missing_records(excused + 1, absent, " from the start, and no prune is on record for that");
  if (const std::int64_t excused = std::max(after_, vouched_); !seals_.empty() && absent > excused)
    return missing_records(excused + 1, absent,
                           " from the start, by a prune that the seal's key did not sign");
  return std::nullopt;
}

std::optional<Fault> AnchorCheck::seal_fault(const ChainCheck& chain) const {
  if (mismatch_ || seals_.empty()) return mismatch_;
  const Seal& newest = seals_.back();
  if (const std::int64_t reached = std::max(chain.last(), after_); newest.seq > reached)
    return missing_records(reached + 1, newest.seq, cat(" from the end, which was sealed at ", newest.time));
  if (sealed_ == 0 && newest.seq > vouched_) {
    return Fault{Fault::Kind::bad_seal, 0,
                 cat("the seal is of record ", newest.seq, ", and these records come later")};
  }
  return std::nullopt;
}

std::optional<Fault> AnchorCheck::first_fault(const ChainCheck& chain) const {
  const std::optional<Fault>& broken = chain.fault();
  // A start that seems cut is then only the result of that other change.
  const bool explains_start =
      broken && (broken->seq <= chain.first() || broken->seq == newest_prune_record_ ||
                 (broken->kind == Fault::Kind::removed && newest_prune_record_ == 0));
  if (auto fault = explains_start ? std::nullopt : start_fault(chain)) return fault;
  if (broken && (!mismatch_ || broken->seq <= mismatch_->seq)) return broken;
  return seal_fault(chain);
}

}  // namespace sbx
