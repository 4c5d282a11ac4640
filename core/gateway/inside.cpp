#include "core/gateway/inside.hpp"

#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include <thread>
#include <utility>

#include "core/base/error.hpp"

namespace sbx::net {

Inside::Inside(const Fd& network) {
  const std::string cure = "run sbx as the workspace's owner, or with --backend native";
  // Whoever made a user namespace has every capability in it.
  const Fd owner(::ioctl(network.get(), NS_GET_USERNS));
  if (!owner || ::setns(owner.get(), CLONE_NEWUSER) != 0)
    throw system_error("join the sandbox's user namespace", errno, cure);
  ::prctl(PR_SET_DUMPABLE, 0);
  std::thread(&Inside::serve, this).detach();
  run([&] {
    if (::setns(network.get(), CLONE_NEWNET) != 0)
      throw system_error("join the sandbox's network", errno, cure);
  });
}

void Inside::run(std::function<void()> work) {
  std::future<void> done;
  {
    const std::lock_guard lock(mutex_);
    work_ = std::packaged_task<void()>(std::move(work));
    done = work_.get_future();
  }
  has_work_.notify_one();
  done.get();
}

void Inside::serve() {
  for (std::unique_lock lock(mutex_);;) {
    has_work_.wait(lock, [this] { return work_.valid(); });
    std::exchange(work_, {})();
  }
}

}  // namespace sbx::net
