#pragma once

#include <sys/types.h>

#include <vector>

namespace sbx::test {

struct User {
  uid_t uid = 0;
  gid_t gid = 0;

  bool is_root() const { return uid == 0; }
};

// Whoever started the tests, unless that is root: then an ordinary account, or else an id without one.
// Never nobody, since in a user namespace every unmapped owner looks like nobody.
User ordinary_user();
User user_without_account();
// The ordinary user, and root too if root started the tests.
std::vector<User> available_users();

// Makes the test itself act as USER, so that its files, pipes and terminals are that user's.
// Root stays the saved id, which no program inherits.
class ActingAs {
 public:
  explicit ActingAs(User user);
  ActingAs(const ActingAs&) = delete;
  ActingAs& operator=(const ActingAs&) = delete;
  ~ActingAs();

 private:
  bool switched_;
};

}  // namespace sbx::test
