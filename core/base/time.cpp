#include "core/base/time.hpp"

#include <ctime>

#include "core/base/text.hpp"

namespace sbx {
namespace {

namespace chrono = std::chrono;

std::string zero_padded(std::int64_t number, std::size_t width) {
  const std::string digits = std::to_string(number);
  return std::string(width - std::min(width, digits.size()), '0') + digits;
}

std::tm local_calendar(Time time) {
  const std::time_t seconds = chrono::floor<chrono::seconds>(time).time_since_epoch().count();
  std::tm calendar{};
  ::tzset();
  ::localtime_r(&seconds, &calendar);
  return calendar;
}

// The moment at which a clock on the user's wall shows READING.
Time from_wall_clock(Time reading) {
  const auto whole = chrono::floor<chrono::seconds>(reading);
  const std::time_t seconds = whole.time_since_epoch().count();
  std::tm calendar{};
  ::gmtime_r(&seconds, &calendar);
  calendar.tm_isdst = -1;
  return Time(chrono::seconds(std::mktime(&calendar))) + (reading - whole);
}

bool take_one_of(std::string_view& text, std::string_view characters) {
  if (text.empty() || !contains(characters, text[0])) return false;
  text.remove_prefix(1);
  return true;
}

// Negative if there are too few.
int take_digits(std::string_view& text, std::size_t fewest, std::size_t most) {
  const std::size_t length = std::min({text.find_first_not_of("0123456789"), text.size(), most});
  if (length < fewest) return -1;
  int number = 0;
  for (const char digit : text.substr(0, length)) number = number * 10 + (digit - '0');
  text.remove_prefix(length);
  return number;
}

bool is_up_to(int number, int highest) { return number >= 0 && number <= highest; }

std::optional<chrono::sys_days> take_date(std::string_view& text) {
  const int year = take_digits(text, 4, 4);
  const int month = take_one_of(text, "-") ? take_digits(text, 1, 2) : -1;
  const int day = take_one_of(text, "-") ? take_digits(text, 1, 2) : -1;
  if (year < 0 || month < 0 || day < 0) return std::nullopt;
  const chrono::year_month_day date = chrono::year(year) / month / day;
  return date.ok() ? std::optional(chrono::sys_days(date)) : std::nullopt;
}

std::optional<Duration> take_time_of_day(std::string_view& text) {
  const int hour = take_digits(text, 1, 2);
  const int minute = take_one_of(text, ":") ? take_digits(text, 2, 2) : -1;
  const int second = take_one_of(text, ":") ? take_digits(text, 2, 2) : 0;
  if (!is_up_to(hour, 23) || !is_up_to(minute, 59) || !is_up_to(second, 59)) return std::nullopt;
  Duration time = chrono::hours(hour) + chrono::minutes(minute) + chrono::seconds(second);
  if (!take_one_of(text, ".")) return time;
  for (int weight = 100, digit = 0; (digit = take_digits(text, 1, 1)) >= 0; weight /= 10) {
    time += Duration(digit * weight);
  }
  return time;
}

std::optional<Duration> zone_offset(std::string_view zone) {
  if (zone == "Z" || zone == "z" || zone == "UTC") return Duration(0);
  const int sign = zone.starts_with('-') ? -1 : 1;
  const int hours = take_one_of(zone, "+-") ? take_digits(zone, 2, 2) : -1;
  const int minutes = take_one_of(zone, ":") || !zone.empty() ? take_digits(zone, 2, 2) : 0;
  if (!is_up_to(hours, 23) || !is_up_to(minutes, 59) || !zone.empty()) return std::nullopt;
  return sign * (chrono::hours(hours) + chrono::minutes(minutes));
}

}  // namespace

Time current_time() { return chrono::floor<Duration>(chrono::system_clock::now()); }

// Not gmtime, which reads the time zone's file even though it has no use for it.
std::string format_time(Time time) {
  const auto day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss clock(time - day);
  return cat(zero_padded(int{date.year()}, 4), '-', zero_padded(unsigned{date.month()}, 2), '-',
             zero_padded(unsigned{date.day()}, 2), 'T', zero_padded(clock.hours().count(), 2), ':',
             zero_padded(clock.minutes().count(), 2), ':', zero_padded(clock.seconds().count(), 2), '.',
             zero_padded(clock.subseconds().count(), 3), 'Z');
}

std::string format_local_time(Time time) {
  const std::string text = format_time(time + chrono::seconds(local_calendar(time).tm_gmtoff));
  return replace_all(text.substr(0, text.find('.')), "T", " ");
}

std::optional<Time> parse_time(std::string_view text) {
  const auto date = take_date(text);
  const auto time_of_day = take_one_of(text, "Tt ") ? take_time_of_day(text) : Duration(0);
  if (!date || !time_of_day) return std::nullopt;
  if (text.empty()) return from_wall_clock(*date + *time_of_day);
  const auto offset = zone_offset(trim(text));
  return offset ? std::optional(*date + *time_of_day - *offset) : std::nullopt;
}

std::optional<Time> parse_moment(std::string_view text, Time now) {
  text = trim(text);
  const std::string lower = to_lower(text);
  const auto today = chrono::floor<chrono::days>(now + chrono::seconds(local_calendar(now).tm_gmtoff));
  if (lower == "now") return now;
  if (lower == "today") return from_wall_clock(today);
  if (lower == "yesterday") return from_wall_clock(today - chrono::days(1));
  if (const auto time = parse_time(text)) return time;
  if (const auto time = parse_time(cat(format_time(today).substr(0, 11), text))) return time;
  // A bare number could as well be a year as a count of seconds.
  if (lower.find_first_not_of("0123456789.") == std::string::npos) return std::nullopt;
  const auto age = parse_duration(lower.ends_with(" ago") ? lower.substr(0, lower.size() - 4) : lower);
  return age ? std::optional(now - *age) : std::nullopt;
}

}  // namespace sbx
