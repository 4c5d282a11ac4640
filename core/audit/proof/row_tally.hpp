#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sbx {

// Compares two sets of rows that come in different orders, in constant memory: each row adds its digest
// to the sum for its stretch of the chain, or takes it away. The digest's key is random, so nobody can
// prepare rows that cancel out.
class RowTally {
 public:
  struct Stretch {
    std::int64_t from = 0, to = 0;
  };
  enum class Side { due, stored };

  // Rows outside STRETCH are passed over. A copy has the same key.
  explicit RowTally(Stretch stretch);

  void count(Side side, std::int64_t seq, std::initializer_list<std::int64_t> numbers,
             std::string_view text = {});
  void add(const RowTally& copy);
  std::optional<Stretch> first_difference() const;

 private:
  Stretch stretch_;
  std::int64_t width_;
  std::array<unsigned char, 16> key_{};
  std::vector<std::uint64_t> sums_;
  std::string row_;
};

}  // namespace sbx
