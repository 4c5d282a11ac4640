#include "core/broker/waiting_calls.hpp"

#include <sys/prctl.h>
#include <csignal>

#include "core/sys/spawn.hpp"

namespace sbx::broker {
namespace {

void end_child(pid_t child) {
  ::kill(child, SIGKILL);
  await_child(child);
}

}  // namespace

WaitingCalls::~WaitingCalls() {
  for (const auto& [call, child] : children_) end_child(child);
}

void WaitingCalls::retry(std::function<bool()> attempt) {
  if (!attempt()) attempts_.push_back(std::move(attempt));
}

void WaitingCalls::leave_to_child(Notification call, const Fd& file,
                                  const std::function<void(Notification&)>& work) {
  constexpr std::size_t most_children = 64;
  if (children_.size() >= most_children) return call.fail(ENFILE);
  const pid_t child = try_spawn({{-1, -1, -1}, {file.get(), call.listener()}}, [&] {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    work(call);
  });
  child < 0 ? call.fail(errno) : void(children_.emplace_back(std::move(call), child));
}

std::optional<Duration> WaitingCalls::time_to_look() const {
  if (attempts_.empty() && children_.empty()) return std::nullopt;
  return std::chrono::ceil<Duration>(next_look_ - std::chrono::steady_clock::now());
}

void WaitingCalls::look() {
  attempts_.remove_if([](auto& attempt) { return attempt(); });
  children_.remove_if([](const auto& one) {
    if (one.first.is_waiting()) return false;
    end_child(one.second);
    return true;
  });
  next_look_ = std::chrono::steady_clock::now() + Duration(attempts_.empty() ? 20 : 1);
}

}  // namespace sbx::broker
