#pragma once

#include "core/broker/run_state.hpp"

namespace sbx::broker {

// Makes CALL in this process and answers it, with SUBJECT and DESTINATION in place of the paths that it
// names. Tells whether it has succeeded.
bool replay(Notification& call, const std::string& subject, const std::string& destination = {});

// While it lives, new files get their modes as those of THREAD would.
class BorrowedUmask {
 public:
  explicit BorrowedUmask(pid_t thread);
  BorrowedUmask(const BorrowedUmask&) = delete;
  ~BorrowedUmask() { ::umask(own_); }

 private:
  mode_t own_;
};

}  // namespace sbx::broker
