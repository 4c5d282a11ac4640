#include "tests/conformance/subjects.hpp"

namespace sbx::test {
namespace {

std::vector<BackendUnderTest> backends_under_test() {
  return {
      {.name = "native", .gaps_on_old_kernels = {"landlock", "rename", "signals", "host-sockets"}},
      {.name = "landlock",
       .gaps = {"protected-paths", "tmp", "home-path", "shared-memory", "loopback", "ptys", "processes",
                "metadata"},
       .gaps_on_old_kernels = {"rename", "signals", "unix-sockets", "host-sockets"}},
      {.name = "bubblewrap",
       .gaps = {"stream-metadata"},
       .gaps_on_old_kernels = {"landlock", "host-sockets"}},
      {.name = "none", .confines = false, .gaps = {"sandbox", "exec-trace"}},
  };
}

Subjects with_each_user(const std::vector<BackendUnderTest>& backends) {
  Subjects subjects;
  for (const BackendUnderTest& backend : backends) {
    for (const User& user : available_users()) subjects.push_back({backend, user});
  }
  return subjects;
}

}  // namespace

std::string Subject::label() const { return cat(backend.name, user.is_root() ? " as root" : " as a user"); }

Subjects every_backend() { return with_each_user(backends_under_test()); }

Subjects sandboxes() {
  Subjects subjects = every_backend();
  std::erase_if(subjects, [](const Subject& subject) { return !subject.backend.confines; });
  return subjects;
}

Subjects sandboxes_of_root() {
  Subjects subjects = sandboxes();
  std::erase_if(subjects, [](const Subject& subject) { return !subject.user.is_root(); });
  return subjects;
}

Subjects automatic_choice() { return with_each_user({{.name = "auto"}}); }

}  // namespace sbx::test
