#include "core/audit/proof/row_tally.hpp"

#include <sodium.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "core/base/error.hpp"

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

}  // namespace sbx
