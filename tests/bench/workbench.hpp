#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "core/base/text.hpp"
#include "tests/support/temp_dir.hpp"

namespace sbx::bench {

// A git workspace inside a home like a developer's, and the means to time commands there.
class Workbench {
 public:
  Workbench();

  const test::TempDir& root() const { return root_; }
  std::string home() const { return root_ / "home"; }
  std::string workspace() const { return root_ / "home/project"; }

  void add_variable(std::string assignment) { environment_.push_back(std::move(assignment)); }

  // The line that people use, running true.
  Strings usual_bubblewrap() const;
  // A second one, with 500,000 files in 5,000 directories.
  std::string make_large_workspace() const;

  // Output is discarded.
  pid_t start(const Strings& argv, const std::string& input = "/dev/null") const;
  // Milliseconds from start to exit. Throws unless the command exits 0.
  double time(const Strings& argv, const std::string& input = "/dev/null") const;
  // The median time of each command. They take turns, so that all meet the same load.
  std::vector<double> race(const std::vector<Strings>& commands, int rounds,
                           const std::string& input = "/dev/null") const;

 private:
  test::TempDir root_;
  Strings environment_;
};

double median_of(std::vector<double> values);

// The sbx under test, followed by ARGUMENTS.
Strings sbx_with(const Strings& arguments);

void show(std::string_view what, double value, std::string_view unit);
// Also says whether the value meets its target.
void show_at_most(std::string_view what, double value, std::string_view unit, double target);
void show_at_least(std::string_view what, double value, std::string_view unit, double target);

struct Benchmark {
  std::string_view name;
  void (*run)();
};

}  // namespace sbx::bench
