#include "tests/conformance/subjects.hpp"
#include "core/sys/landlock.hpp"

#include <cstdlib>

namespace sbx::test {
namespace {

BackendUnderTest container(const std::string& engine) {
  return {.name = engine,
          .gaps = {"terminal", "pinned-rename", "stream-metadata", "git-config"},
          .gaps_on_old_kernels = {"landlock", "host-sockets"},
          .is_external = true};
}

std::vector<BackendUnderTest> backends_under_test() {
  return {
      {.name = "native", .gaps_on_old_kernels = {"landlock", "rename", "signals", "host-sockets"}},
      {.name = "landlock",
       .gaps = {"protected-paths", "shared-loopback", "home-path", "ptys", "processes", "metadata"},
       .gaps_on_old_kernels = {"rename", "signals", "unix-datagrams"}},
      {.name = "bubblewrap",
       .gaps = {"stream-metadata", "git-config"},
       .gaps_on_old_kernels = {"landlock", "host-sockets"}},
      {.name = "firejail",
       .gaps = {"home-path", "var-tmp", "terminal", "pinned-rename", "stream-metadata", "git-config"},
       .gaps_on_old_kernels = {"landlock", "host-sockets"},
       .is_external = true},
      container("docker"),
      container("podman"),
      {.name = "none", .confines = false, .gaps = {"sandbox", "exec-trace"}},
  };
}

Subjects with_each_user(const std::vector<BackendUnderTest>& backends) {
  Subjects subjects;
  for (const BackendUnderTest& backend : backends) {
    const char* chosen = std::getenv("SBX_TEST_BACKEND");
    if (chosen != nullptr ? backend.name != chosen : backend.is_external) continue;
    for (const User& user : available_users()) subjects.push_back({backend, user});
  }
  return subjects;
}

}  // namespace

std::string Subject::label() const { return cat(backend.name, user.is_root() ? " as root" : " as a user"); }

// A container takes a hundred times as long to start, so root runs only the promises that are root's own.
Subjects every_backend() {
  Subjects subjects = with_each_user(backends_under_test());
  std::erase_if(subjects, [](const Subject& subject) {
    return subject.backend.is_container() && subject.user.is_root();
  });
  return subjects;
}

Subjects sandboxes() {
  Subjects subjects = every_backend();
  std::erase_if(subjects, [](const Subject& subject) { return !subject.backend.confines; });
  return subjects;
}

Subjects sandboxes_of_root() {
  Subjects subjects = with_each_user(backends_under_test());
  std::erase_if(subjects,
                [](const Subject& subject) { return !subject.user.is_root() || !subject.backend.confines; });
  return subjects;
}

Subjects host_sandboxes() {
  Subjects subjects = sandboxes();
  std::erase_if(subjects, [](const Subject& subject) { return subject.backend.is_container(); });
  return subjects;
}

Subjects choice_in_docker() {
  Subjects subjects;
  for (const User& user :
       std::getenv("SBX_TEST_IN_DOCKER") != nullptr ? available_users() : std::vector<User>())
    subjects.push_back({{.name = "auto"}, user});
  return subjects;
}

Subjects containers() {
  Subjects subjects = with_each_user(backends_under_test());
  std::erase_if(subjects, [](const Subject& subject) { return !subject.backend.is_container(); });
  return subjects;
}

Subjects native_user() {
  Subjects subjects = natives();
  std::erase_if(subjects, [](const Subject& one) { return one.user.is_root(); });
  return subjects;
}

Subjects natives() {
  Subjects subjects = sandboxes();
  std::erase_if(subjects, [](const Subject& one) { return one.backend.name != "native"; });
  return subjects;
}

Subjects built_in_sandboxes() {
  Subjects subjects = sandboxes();
  std::erase_if(subjects, [](const Subject& one) { return one.backend.is_external; });
  return subjects;
}

Subjects self_made_sandboxes() {
  Subjects subjects = built_in_sandboxes();
  std::erase_if(subjects,
                [](const Subject& one) { return one.backend.name == "bubblewrap" || one.user.is_root(); });
  return subjects;
}

Subjects landlocks() {
  Subjects subjects = sandboxes();
  std::erase_if(subjects, [](const Subject& one) { return one.backend.name != "landlock"; });
  return subjects;
}

Subjects landlock_user() {
  Subjects subjects = landlocks();
  std::erase_if(subjects, [](const Subject& one) { return one.user.is_root(); });
  return subjects;
}

Subjects mounting_sandboxes() {
  Subjects subjects = built_in_sandboxes();
  std::erase_if(subjects, [](const Subject& one) { return one.backend.name == "landlock"; });
  return subjects;
}

Subjects automatic_choice() { return with_each_user({{.name = "auto"}}); }

}  // namespace sbx::test
