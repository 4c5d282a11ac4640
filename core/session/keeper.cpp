#include "core/session/keeper.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include "core/base/units.hpp"
#include "core/sys/procfs.hpp"

namespace sbx::session {

void Keeper::Member::send(from_keeper::Message message) {
  constexpr std::size_t most_unsent = 10'000;
  if (unsent.size() < most_unsent || std::holds_alternative<from_keeper::Trapped>(message))
    unsent.push_back(std::move(message));
  flush();
}

void Keeper::Member::flush() {
  for (; !unsent.empty() && channel.has_room(); unsent.pop_front()) channel.send(unsent.front());
}

Keeper::Keeper(const Directory& directory, Fd spawner, Settings settings)
    : directory_(directory), spawner_(std::move(spawner)), settings_(std::move(settings)) {
  std::tie(listener_, lock_) = directory.open_with_lock();
}

Keeper::Member* Keeper::member_of(pid_t pid) {
  // A run names its init before it starts its command, but that may not have been read yet.
  for (Member& member : members_) {
    while (member.has_joined && member.init == 0 && !member.is_gone && member.channel.has_message())
      receive(member);
  }
  const auto [known, is_new] = owners_.try_emplace(pid);
  constexpr int deepest = 256;
  for (int depth = 0; is_new && known->second == nullptr && pid > 1 && pid != ::getpid() && depth < deepest;
       ++depth) {
    pid = process_status(pid).value_or(ProcessStatus{}).parent;
    const auto member = std::ranges::find(members_, pid, &Member::init);
    if (member != members_.end() && pid != 0) known->second = &*member;
  }
  return known->second;
}

Answer Keeper::ask(Member& member, std::variant<ExecCall, FileWrite> call) {
  const Ticket ticket = member.tickets[++last_ticket_] = std::make_shared<std::optional<bool>>();
  member.send(from_keeper::Trapped{last_ticket_, std::move(call)});
  return Answer([ticket] { return *ticket; });
}

std::optional<Answer> Keeper::forward(const ExecCall& call) {
  owners_.clear();
  Member* member = member_of(call.pid);
  if (member == nullptr) return std::nullopt;
  ExecCall own = call;
  const auto parent = member->exec_ids.find(call.parent.value_or(0));
  own.id = std::ssize(member->exec_ids) + 1;
  own.parent =
      own.id == 1 ? std::nullopt : std::optional(parent == member->exec_ids.end() ? 1 : parent->second);
  member->exec_ids[call.id] = own.id;
  forwarded_.insert(call.id);
  return ask(*member, std::move(own));
}

std::optional<Answer> Keeper::forward(const FileWrite& write) {
  Member* member = write.thread > 0 ? member_of(write.thread) : nullptr;
  if (member == nullptr) return std::nullopt;
  FileWrite own = write;
  const auto exec = member->exec_ids.find(write.exec);
  own.exec = exec == member->exec_ids.end() ? 1 : exec->second;
  return ask(*member, std::move(own));
}

void Keeper::forward_missed(pid_t pid, const std::string& path) {
  if (Member* member = member_of(pid)) member->send(from_keeper::Missed{path});
}

bool Keeper::tell(from_keeper::Message message) {
  const auto newest =
      std::find_if(members_.rbegin(), members_.rend(), [](const Member& one) { return one.init != 0; });
  if (newest != members_.rend()) newest->send(std::move(message));
  return newest != members_.rend();
}

void Keeper::receive(Member& member) {
  std::optional<to_keeper::Message> message = member.channel.receive();
  if (!message) return release(member), void(member.is_gone = true);
  std::visit(
      Overloaded{
          [&](to_keeper::Join&) {
            // It will try again once this keeper has gone.
            if ((member.is_gone = fate_.has_value())) return;
            member.has_joined = true;
            member.send(
                from_keeper::Welcome{settings_.sandbox, Fd(::fcntl(spawner_.get(), F_DUPFD_CLOEXEC, 0))});
          },
          [&](to_keeper::Anchor& anchor) {
            member.init = anchor.init;
            ++settings_.description.runs;
            on_join();
          },
          [&](to_keeper::Answer& answer) {
            if (const auto ticket = member.tickets.extract(answer.ticket)) *ticket.mapped() = answer.is_yes;
            on_answer();
          },
          [&](to_keeper::Leave& leave) {
            for (Fd& output : leave.outputs) {
              if (output) outputs_.push_back(std::move(output));
            }
            // The gateway reports a connection when it has ended, a moment after the command.
            member.farewell = {Clock::now() + Duration(settings_.has_gateway ? 5 : 0), leave.has_failed};
          },
          [&](to_keeper::Describe&) {
            settings_.description.active_runs = std::ranges::count(members_, true, &Member::has_joined);
            member.send(settings_.description);
          },
          [&](HostAnswer& answer) { on_host_answer(answer); }, [&](to_keeper::End&) { end(""); }},
      *message);
}

// What it has left running is the session's from now on.
void Keeper::release(Member& member) {
  if (std::exchange(member.has_joined, false)) idle_since_ = Clock::now();
  member.init = 0;
  member.farewell.reset();
  for (auto& [thread, owner] : owners_) owner = owner == &member ? nullptr : owner;
  // Nobody has judged those.
  for (const auto& [number, ticket] : std::exchange(member.tickets, {})) *ticket = false;
}

void Keeper::end(std::string fate) {
  if (!fate_) fate_ = std::move(fate);
  listener_.reset();
  signal_ = SIGKILL;
}

void Keeper::close(const std::string& why) {
  listener_.reset();
  directory_.close(fate_.value_or(why));
}

std::optional<Duration> Keeper::add_waits(std::vector<pollfd>& waits) {
  waits.push_back({listener_.get(), POLLIN, 0});
  for (const Fd& output : outputs_) waits.push_back({output.get(), POLLIN, 0});
  std::optional<Clock::time_point> next;
  if (is_idle() && !fate_ && settings_.idle.count() > 0) next = idle_since_ + settings_.idle;
  for (const Member& member : members_) {
    waits.push_back(
        {member.channel.fd(), static_cast<short>(POLLIN | (member.unsent.empty() ? 0 : POLLOUT)), 0});
    if (member.farewell) next = std::min(next.value_or(Clock::time_point::max()), member.farewell->first);
  }
  constexpr Duration longest{60'000};
  return next ? std::optional(std::min(longest, std::chrono::ceil<Duration>(*next - Clock::now())))
              : std::nullopt;
}

void Keeper::work(std::span<const pollfd> waits) {
  const auto is_ready = [waits](int file) {
    const auto wait = std::ranges::find(waits, file, &pollfd::fd);
    return file >= 0 && wait != waits.end() && wait->revents != 0;
  };
  // Without a reader, their writers would die of SIGPIPE.
  outputs_.remove_if([&](const Fd& output) {
    std::array<char, 65536> dropped;
    const ssize_t size = is_ready(output.get()) ? ::read(output.get(), dropped.data(), dropped.size()) : 1;
    return size == 0 || (size < 0 && errno != EAGAIN);
  });
  for (Member& member : members_) {
    if (is_ready(member.channel.fd())) {
      member.flush();
      if (member.channel.has_message()) receive(member);
    }
    if (member.farewell && Clock::now() >= member.farewell->first) {
      member.send(from_keeper::Farewell{take_notices(member.farewell->second)});
      release(member);
    }
  }
  members_.remove_if([](const Member& member) { return member.is_gone; });
  if (Fd socket{is_ready(listener_.get()) ? ::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC) : -1})
    members_.push_back({ChannelToMember(std::move(socket))});
  if (is_idle() && !fate_ && settings_.idle.count() > 0 && Clock::now() >= idle_since_ + settings_.idle)
    end(cat("it had no run for ", format_duration(settings_.idle), " (limits.session_idle)"));
}

}  // namespace sbx::session
