#pragma once

#include <doctest/doctest.h>

#include <exception>

#include "tests/support/fixture.hpp"

template <>
struct doctest::StringMaker<sbx::Strings> {
  static String convert(const sbx::Strings& list) {
    return sbx::cat('[', sbx::join(list, ", "), ']').c_str();
  }
};

namespace sbx::test {

// Runs BODY in a fresh World. Each failure shows the last commands, and an exception ends only this BODY.
template <typename World, typename... Arguments>
void run_case(void (*body)(World&), const Arguments&... arguments) {
  World world(arguments...);
  INFO(recent_commands());
  try {
    body(world);
  } catch (const std::exception& failure) {
    FAIL_CHECK(std::string(failure.what()));
  }
}

}  // namespace sbx::test

// A test case whose body has a Fixture called `box`, and acts as the ordinary user.
#define USE_CASE(name) USE_CASE_AS(name, DOCTEST_ANONYMOUS(use_case_))
#define USE_CASE_AS(name, body)       \
  void body(Fixture& box);            \
  TEST_CASE(name) { run_case(body); } \
  void body(Fixture& box)
