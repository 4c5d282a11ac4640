#include "core/observe/listener.hpp"
#include "core/base/text.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

namespace sbx {
namespace {

// Since Linux 6.6: caller and listener take turns on one CPU, which saves two wake-ups across CPUs.
constexpr unsigned long set_listener_flags = _IOW('!', 4, std::uint64_t);
constexpr unsigned long wake_up_in_turn = 1;

// The kernel's structures may have grown since our headers were written.
template <typename Structure>
struct WithSpareRoom {
  Structure known{};
  std::array<char, 128> spare{};
};

const TrappedCall* find_call(const seccomp_data& data) {
  const auto* found = std::ranges::find_if(trapped_calls, [&data](const TrappedCall& call) {
    return call.architecture == data.arch && call.number == data.nr;
  });
  return found == std::end(trapped_calls) ? &foreign_call : found;
}

}  // namespace

std::uint64_t Notification::argument(int index) const {
  const std::uint64_t value = request_.data.args[index];
  return pointer_size() == 8 ? value : static_cast<std::uint32_t>(value);
}

bool Notification::is_waiting() const {
  return listener_ &&
         (::ioctl(listener_->get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &request_.id) == 0 || errno != ENOENT);
}

void Notification::answer(seccomp_notif_resp response) {
  response.id = request_.id;
  WithSpareRoom<seccomp_notif_resp> whole{response};
  if (const auto listener = std::move(listener_)) ::ioctl(listener->get(), SECCOMP_IOCTL_NOTIF_SEND, &whole);
}

bool Notification::write(std::uint64_t address, std::string_view bytes) const {
  // The file stays with the process that it was opened for, even if its id goes to another.
  const Fd memory(::open(cat("/proc/", pid(), "/mem").c_str(), O_WRONLY | O_CLOEXEC));
  return is_waiting() &&
         ::pwrite(memory.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) == std::ssize(bytes);
}

int Notification::try_return_descriptor(const Fd& file, bool closes_at_exec, int number) {
  const std::uint32_t placement = number < 0 ? 0 : SECCOMP_ADDFD_FLAG_SETFD;
  seccomp_notif_addfd addition{.id = request_.id,
                               .flags = placement | static_cast<std::uint32_t>(SECCOMP_ADDFD_FLAG_SEND),
                               .srcfd = static_cast<std::uint32_t>(file.get()),
                               .newfd = static_cast<std::uint32_t>(std::max(number, 0)),
                               .newfd_flags = closes_at_exec ? O_CLOEXEC : 0U};
  number = ::ioctl(listener(), SECCOMP_IOCTL_NOTIF_ADDFD, &addition);
  if (number >= 0) listener_.reset();
  if (number >= 0 || errno != EINVAL) return number;
  // Before Linux 5.14, adding and answering are two steps.
  addition.flags = placement;
  number = ::ioctl(listener(), SECCOMP_IOCTL_NOTIF_ADDFD, &addition);
  if (number >= 0) give(number);
  return number;
}

std::optional<Duration> SeccompListener::add_waits(std::vector<pollfd>& waits) {
  waits.push_back({has_ended_ ? -1 : listener_->get(), POLLIN, 0});
  return received_.empty() ? std::nullopt : std::optional(Duration(0));
}

// One call a turn, so that the supervisor's other work goes on, and newer calls are received in between.
void SeccompListener::work(std::span<const pollfd> waits) {
  if ((waits[0].revents & POLLIN) != 0) {
    receive_one();
    receive_waiting();
  } else if (waits[0].revents != 0) {
    has_ended_ = true;
  }
  if (received_.empty()) return;
  Notification next = std::move(received_.front());
  received_.pop_front();
  const auto& handler = handlers_.at(next.call().handler);
  handler(std::move(next));
}

void SeccompListener::receive_waiting() {
  // Before Linux 5.19, interrupted calls could keep coming for ever.
  constexpr int most_at_once = 64;
  for (int count = 0; count < most_at_once && has_more(); ++count) receive_one();
}

bool SeccompListener::has_more() const {
  pollfd more{listener_->get(), POLLIN, 0};
  return ::poll(&more, 1, 0) > 0 && (more.revents & POLLIN) != 0;
}

void SeccompListener::receive_one() {
  WithSpareRoom<seccomp_notif> request;
  // It fails if the caller has been killed or interrupted meanwhile.
  if (::ioctl(listener_->get(), SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) return;
  if (std::exchange(is_first_, false)) ::ioctl(listener_->get(), set_listener_flags, wake_up_in_turn);
  const TrappedCall* call = find_call(request.known.data);
  Notification notification(listener_, request.known, call);
  if (handlers_.contains(call->handler)) received_.push_back(std::move(notification));
}

}  // namespace sbx
