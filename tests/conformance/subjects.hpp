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
  // Tested in a run of its own, under tests/engines/with, which names it in $SBX_TEST_BACKEND.
  bool is_external = false;

  bool is_container() const { return name == "docker" || name == "podman"; }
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
// Those whose commands descend from sbx, and so meet what a test does to it through Launch::prepare.
Subjects host_sandboxes();
Subjects containers();
Subjects natives();
Subjects landlocks();
Subjects landlock_user();
// native and bubblewrap.
Subjects mounting_sandboxes();
// For what is the same under every backend that has it.
Subjects native_user();
// native, landlock and bubblewrap: those that can keep an allowlist, and grant a socket.
Subjects built_in_sandboxes();
// Those that need no helper, as a user.
Subjects self_made_sandboxes();
// Empty unless tests/engines/in_docker runs the tests.
Subjects choice_in_docker();
// For promises about the choice of a backend.
Subjects automatic_choice();

}  // namespace sbx::test
