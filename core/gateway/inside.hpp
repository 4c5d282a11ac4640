#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>

#include "core/sys/fd.hpp"

namespace sbx::net {

// A thread in the sandbox's network namespace, since a socket belongs to that of the thread which makes it.
// It lasts as long as the process, which must have no other thread when it is made.
class Inside {
 public:
  explicit Inside(const Fd& network);

  // Waits for WORK to be done there, and passes on what it throws.
  void run(std::function<void()> work);

 private:
  void serve();

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::packaged_task<void()> work_;
};

}  // namespace sbx::net
