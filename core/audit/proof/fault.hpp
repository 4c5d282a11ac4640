#pragma once

#include <cstdint>
#include <string>
#include <string_view>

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

}  // namespace sbx
