#include <doctest/doctest.h>

#include <cstdlib>

#include "core/base/time.hpp"

namespace sbx {
namespace {

// Central European time, spelled out so that no zone file is needed.
class InBerlin {
 public:
  InBerlin() {
    if (const char* zone = std::getenv("TZ")) saved_ = zone;
    ::setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  }
  ~InBerlin() { saved_ ? ::setenv("TZ", saved_->c_str(), 1) : ::unsetenv("TZ"); }

 private:
  std::optional<std::string> saved_;
};

// 2026-03-30 00:30 in Berlin, on the day after the clocks went forward.
constexpr Time after_midnight{Duration(1'774'823'400'000)};

std::string moment(std::string_view text) {
  const std::optional<Time> time = parse_moment(text, after_midnight);
  return time ? format_time(*time) : "invalid";
}

}  // namespace

TEST_CASE_FIXTURE(InBerlin, "times are written in UTC for the log and in local time for people") {
  CHECK(format_time(after_midnight + Duration(7)) == "2026-03-29T22:30:00.007Z");
  CHECK(format_local_time(after_midnight) == "2026-03-30 00:30:00");
}

TEST_CASE_FIXTURE(InBerlin, "moments are read as people write them") {
  CHECK(moment("now") == "2026-03-29T22:30:00.000Z");
  CHECK(moment("2h") == "2026-03-29T20:30:00.000Z");
  CHECK(moment("3 days ago") == "2026-03-26T22:30:00.000Z");
  CHECK(moment("today") == "2026-03-29T22:00:00.000Z");
  CHECK(moment("Yesterday") == "2026-03-28T23:00:00.000Z");
  CHECK(moment("9:15") == "2026-03-30T07:15:00.000Z");
  CHECK(moment("2026-01-31") == "2026-01-30T23:00:00.000Z");
  CHECK(moment("2026-01-31 09:30") == "2026-01-31T08:30:00.000Z");
  CHECK(moment("2026-01-31T09:30:00.123456Z") == "2026-01-31T09:30:00.123Z");
  CHECK(moment("2026-01-31T09:30:00-05:30") == "2026-01-31T15:00:00.000Z");
  CHECK(moment("9999-12-31T00:00Z") == "9999-12-31T00:00:00.000Z");
  for (const char* bad :
       {"", "2026", "soon", "2026-02-30", "2026-01-31T25:00", "2026-01-31x", "24:00", "-1h"}) {
    CHECK_MESSAGE(moment(bad) == "invalid", bad);
  }
}

}  // namespace sbx
