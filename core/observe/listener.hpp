#pragma once

#include <linux/seccomp.h>

#include <functional>
#include <list>
#include <map>
#include <memory>

#include "core/model/service.hpp"
#include "core/observe/trapped_calls.hpp"
#include "core/sys/fd.hpp"

namespace sbx {

// A call of the command's that waits for its answer, for as long as this is kept. One that gets none fails.
class Notification {
 public:
  Notification(std::shared_ptr<const Fd> listener, const seccomp_notif& request, const TrappedCall* call)
      : listener_(std::move(listener)), request_(request), call_(call) {}
  Notification(Notification&&) = default;
  ~Notification() { fail(ENOSYS); }

  const TrappedCall& call() const { return *call_; }
  pid_t pid() const { return static_cast<pid_t>(request_.pid); }
  std::size_t pointer_size() const { return (request_.data.arch & __AUDIT_ARCH_64BIT) != 0 ? 8 : 4; }
  std::uint64_t argument(int index) const;
  int int_argument(int index) const { return static_cast<int>(argument(index)); }
  // Copies BYTES into the caller's memory.
  bool write(std::uint64_t address, std::string_view bytes) const;
  // Otherwise its pid may be another process's by now, and what was read of that none of our business.
  bool is_waiting() const;

  // Only the first answer counts.
  void proceed() { answer({.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE}); }
  void fail(int error) { answer({.error = -error}); }
  // As a call that the supervisor has just made: RESULT, or errno if that is negative.
  void give(long result) { result < 0 ? fail(errno) : answer({.val = result}); }
  // The call returns a descriptor for FILE, with that NUMBER if there is one. Gives the number, or else -1
  // and the reason in errno. The call then still waits.
  int try_return_descriptor(const Fd& file, bool closes_at_exec, int number = -1);
  void return_descriptor(const Fd& file, bool closes_at_exec) {
    if (try_return_descriptor(file, closes_at_exec) < 0) fail(errno);
  }
  // For a child that is to answer.
  int listener() const { return listener_->get(); }

 private:
  void answer(seccomp_notif_resp response);

  std::shared_ptr<const Fd> listener_;  // until it is answered
  seccomp_notif request_;
  const TrappedCall* call_;
};

// Receives trapped calls, and gives each to the handler that trapped_calls names. A signal interrupts a call
// that has not been received yet, so all that wait are received before any is handled.
class SeccompListener final : public Service {
 public:
  using Handlers = std::map<Handler, std::function<void(Notification)>>;

  SeccompListener(Fd listener, Handlers handlers)
      : listener_(std::make_shared<const Fd>(std::move(listener))), handlers_(std::move(handlers)) {}

  std::optional<Duration> add_waits(std::vector<pollfd>& waits) override;
  void work(std::span<const pollfd> waits) override;

  // For a handler that takes long.
  void receive_waiting();

 private:
  void receive_one();
  bool has_more() const;

  std::shared_ptr<const Fd> listener_;
  Handlers handlers_;
  std::list<Notification> received_;
  bool is_first_ = true;
  bool has_ended_ = false;
};

}  // namespace sbx
