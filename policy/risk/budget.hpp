#pragma once

#include <algorithm>
#include <cstddef>

namespace sbx::judging {

// Variables, functions and loops let a short script stand for a huge one. This keeps the work linear.
class Budget {
 public:
  // In bytes of text, like all costs.
  static constexpr std::size_t command_cost = 32;
  static constexpr std::size_t word_cost = 8;

  explicit Budget(std::size_t judged_bytes) : left_(4'000'000 + 64 * judged_bytes), quarter_(left_ / 4) {}

  // False once nothing is left.
  bool spend(std::size_t cost) {
    left_ -= std::min(cost, left_);
    return left_ > 0;
  }
  void exhaust() { left_ = 0; }
  // The rest must then do for all that is still unread, so the walk follows less.
  bool is_tight() const { return left_ < 3 * quarter_; }
  bool is_nearly_spent() const { return left_ < quarter_; }
  bool is_spent() const { return left_ == 0; }

 private:
  std::size_t left_;
  std::size_t quarter_;
};

}  // namespace sbx::judging
