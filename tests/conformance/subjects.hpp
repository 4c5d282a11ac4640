#pragma once

#include <string>
#include <vector>

#include "core/base/text.hpp"
#include "tests/support/users.hpp"

namespace sbx::test {

struct BackendUnderTest {
  std::string name;
  bool confines = true;
  // What it declares for a plain run in a git repository, on a kernel with all that it can use.
  Strings gaps;
  // What an older kernel may add.
  Strings gaps_on_old_kernels;
};

struct Subject {
  BackendUnderTest backend;
  User user;

  std::string label() const;
};

using Subjects = std::vector<Subject>;

// Each backend with each available user. One that does not work here fails every case.
Subjects every_backend();
Subjects sandboxes();
// Empty unless root started the tests.
Subjects sandboxes_of_root();
// For promises about the choice of a backend.
Subjects automatic_choice();

}  // namespace sbx::test
