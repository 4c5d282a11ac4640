#pragma once

#include <string>

#include "core/base/units.hpp"
#include "core/redact/redactor.hpp"

namespace sbx::mcp {

inline constexpr std::size_t most_output = 64 << 10;

// The start and the end of a stream, in bounded memory.
class Capture {
 public:
  struct Shown {
    std::string text;  // UTF-8 without secrets, of at most most_output bytes
    Bytes dropped = 0;
  };

  // KEPT is for each end.
  explicit Capture(std::size_t kept = most_output) : kept_(kept) {}

  void append(std::string_view bytes);
  Bytes total() const { return total_; }
  const std::string& head() const { return head_; }
  // Only where nothing has been dropped.
  std::string whole() const { return head_ + tail_; }

  // A mark stands for what is left out in the middle.
  Shown show(const Redactor& redactor) const;
  // The same for what has come since the last call, but for a character or a secret that may yet be finished.
  Shown take(const Redactor& redactor, bool has_ended);

 private:
  std::size_t kept_;
  std::string head_, tail_;
  Bytes total_ = 0;
};

}  // namespace sbx::mcp
