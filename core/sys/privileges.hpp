#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

namespace sbx {

struct Identity {
  uid_t uid = 0;
  gid_t gid = 0;
};

// New files will belong to USER, while this process keeps root's power over all files.
void create_files_as(const Identity& user);

// Does WORK with new files belonging to USER, if there is one.
void with_files_of(const std::optional<Identity>& user, const std::function<void()>& work);

// While it lives, this process has the rights of a command: no capabilities, and the ids of USER if there is
// one. Root in a container may look into another user's process only so.
class BorrowedIdentity {
 public:
  explicit BorrowedIdentity(const std::optional<Identity>& user);
  BorrowedIdentity(const BorrowedIdentity&) = delete;
  ~BorrowedIdentity();

 private:
  bool is_borrowed_ = false;
  std::optional<Identity> own_;  // if the ids were changed
};

// Becomes USER, if there is one, and gives up all capabilities and every way to regain them.
void drop_privileges(const std::optional<Identity>& user);
// Saves drop_privileges() that step, if it succeeds, and takes no capability from this thread. Call it after
// the last change of user namespace, which fills the set again.
void empty_bounding_set();

}  // namespace sbx
