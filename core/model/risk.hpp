#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace sbx {

// Both rise in severity, so they compare.
enum class Risk { low, medium, high, critical };
enum class Decision { allow, ask, deny };

inline constexpr std::array<std::string_view, 4> risk_names{"low", "medium", "high", "critical"};
inline constexpr std::array<std::string_view, 3> decision_names{"allow", "ask", "deny"};

constexpr std::string_view name_of(Risk risk) { return risk_names[static_cast<std::size_t>(risk)]; }
constexpr std::string_view name_of(Decision decision) {
  return decision_names[static_cast<std::size_t>(decision)];
}

}  // namespace sbx
