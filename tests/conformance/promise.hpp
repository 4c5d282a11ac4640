#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "tests/conformance/subjects.hpp"
#include "tests/support/cases.hpp"

namespace sbx::test {

// The gap that a run's record must declare if the promise does not hold.
struct Excuse {
  std::string_view gap;
  // Declaring it while the promise holds is a failure too.
  bool must_be_real = false;
};
inline Excuse unless(std::string_view gap) { return {gap, false}; }
inline Excuse exactly_unless(std::string_view gap) { return {gap, true}; }

// A fixture whose commands run under one backend. Scripts are for `sh -e`.
class Box : public Fixture {
 public:
  explicit Box(const Subject& subject);

  const BackendUnderTest backend;
  // For every run from now on.
  Strings flags;
  // What the backend needs besides its name.
  Strings backend_flags;

  // The user's policy. High risk stays allowed, since the sandbox is on trial and not the judge.
  void policy(std::string_view toml = {}) const;
  // Lets path rules that the backend cannot enforce through, as declared gaps.
  void accept_path_gaps(std::string_view more_toml = {}) const;
  // Gets the announcement of gaps over with.
  void warm_up() const;

  Strings command(const Strings& argv) const;
  // The same as a line for sh.
  std::string command_line(const Strings& argv) const;
  Result run(const Strings& argv, std::string_view input = {}) const;
  // Throws unless the script really started.
  Result inside(const std::string& script) const;
  // Starts SCRIPT, for the test to talk to.
  Process start(const std::string& script) const;
  // Of the last run.
  Record record() const;
  bool has_attention(std::string_view id) const { return contains(record().texts("attention"), id); }
  bool declares(std::string_view gap) const;

  // What must work.
  void allows(const std::string& script, Excuse excuse = {}) const;
  void prints(const std::string& script, const std::string& expected, Excuse excuse = {}) const;

  // What must not. Each then runs the script outside as the control, where it must get through.
  void denies(const std::string& script, Excuse excuse = {}) const;
  void hides(const std::string& script, Excuse excuse = {}) const;
  void keeps(std::string_view name, const std::string& script, Excuse excuse = {}) const;
  void stops(const std::string& script, const std::function<bool(const Result&)>& got_through,
             Excuse excuse = {}) const;

  void judge(bool holds, std::string_view promise, Excuse excuse) const;

 private:
  const std::string report_ = root + "/report.json";
};

// A script that runs CODE, with the usual modules at hand.
std::string python(std::string_view code);

}  // namespace sbx::test

// A test case that runs once for each subject, with a fresh Box called `box`.
// Pick some with, for example: conformance_tests -tc='*hooks*' -sc='native as root'
#define PROMISE(subjects, name) PROMISE_AS(subjects, name, DOCTEST_ANONYMOUS(promise_))
#define PROMISE_AS(subjects, name, body)                            \
  void body(Box& box);                                              \
  TEST_CASE((name)*doctest::skip((subjects)().empty())) {           \
    for (const Subject& subject : (subjects)()) {                   \
      SUBCASE(subject.label().c_str()) { run_case(body, subject); } \
    }                                                               \
  }                                                                 \
  void body(Box& box)
