#include "core/base/units.hpp"

#include <array>
#include <cmath>
#include <cstdlib>
#include <span>

#include "core/base/text.hpp"

namespace sbx {
namespace {

struct Unit {
  std::string_view symbol;
  std::string_view other_spellings;
  std::int64_t factor;
};

constexpr std::array<Unit, 5> time_units{{{"d", "day days", 86'400'000},
                                          {"h", "hr hrs hour hours", 3'600'000},
                                          {"m", "min mins minute minutes", 60'000},
                                          {"s", "sec secs second seconds", 1000},
                                          {"ms", "msec millisecond milliseconds", 1}}};
constexpr Unit week{"w", "week weeks", 7 * 86'400'000LL};
constexpr std::array<Unit, 5> size_units{{{"T", "tb ti tib", 1LL << 40},
                                          {"G", "gb gi gib", 1LL << 30},
                                          {"M", "mb mi mib", 1LL << 20},
                                          {"K", "kb ki kib", 1LL << 10},
                                          {"B", "byte bytes", 1}}};
// Sums stay exact in a double and far from overflow in nanoseconds or bytes.
constexpr double longest_ms = 100 * 365 * 86'400'000.0;
constexpr double largest_size = 1LL << 52;

struct Quantity {
  double number;
  std::string unit;
};

// Takes "1.5 h" off the front of lower-case TEXT.
std::optional<Quantity> take_quantity(std::string_view& text) {
  const auto take = [&text](std::string_view characters) {
    const std::string_view run = text.substr(0, text.find_first_not_of(characters));
    text = trim(text.substr(run.size()));
    return run;
  };
  const std::string digits(take("0123456789."));
  char* end = nullptr;
  // sbx never sets a locale, so the decimal mark is a point.
  const double number = std::strtod(digits.c_str(), &end);
  if (digits.empty() || *end != '\0') return std::nullopt;
  return Quantity{number, std::string(take("abcdefghijklmnopqrstuvwxyz"))};
}

std::optional<double> scaled(const Quantity& quantity, std::span<const Unit> units) {
  for (const Unit& unit : units) {
    if (quantity.unit == to_lower(unit.symbol) || contains(split(unit.other_spellings, ' '), quantity.unit)) {
      return quantity.number * static_cast<double>(unit.factor);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  std::string_view rest = lower;
  double total = 0;
  bool first = true;
  do {
    std::optional<Quantity> quantity = take_quantity(rest);
    if (!quantity) return std::nullopt;
    if (first && rest.empty() && quantity->unit.empty()) quantity->unit = "s";
    std::optional<double> part = scaled(*quantity, time_units);
    if (!part) part = scaled(*quantity, std::span(&week, 1));
    if (!part) return std::nullopt;
    total += *part;
    first = false;
  } while (!rest.empty());
  if (total > longest_ms) return std::nullopt;
  // Zero means "no limit", so nothing else may round to it.
  return Duration(total > 0 ? std::max(1LL, static_cast<long long>(total * 2 + 1) / 2) : 0);
}

std::optional<Bytes> parse_size(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  std::string_view rest = lower;
  std::optional<Quantity> quantity = take_quantity(rest);
  if (!quantity || !rest.empty()) return std::nullopt;
  if (quantity->unit.empty()) quantity->unit = "b";
  const std::optional<double> size = scaled(*quantity, size_units);
  if (!size || *size > largest_size) return std::nullopt;
  return static_cast<Bytes>(std::ceil(*size));
}

std::string format_duration(Duration duration) {
  std::string text;
  std::int64_t left = duration.count();
  for (const Unit& unit : time_units) {
    if (left >= unit.factor) text += cat(left / unit.factor, unit.symbol);
    left %= unit.factor;
  }
  return text.empty() ? "0s" : text;
}

std::string format_size(Bytes size) {
  for (const Unit& unit : size_units) {
    const auto factor = static_cast<Bytes>(unit.factor);
    if (size >= factor && size % factor == 0) return cat(size / factor, unit.symbol);
  }
  return "0B";
}

}  // namespace sbx
