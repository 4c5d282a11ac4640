#include "core/net/agent_process.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#include <csignal>

#include "core/base/digest.hpp"
#include "core/base/messages.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "core/sys/spawn.hpp"

namespace sbx::net {
namespace {

// Long enough to type a passphrase into a window.
constexpr Duration signing_timeout{60'000};
constexpr std::size_t most_waiting = 64;

template <typename Use>
Fd stream_socket_at(const std::string& path, int flags, const Use& use) {
  sockaddr_un address{.sun_family = AF_UNIX};
  errno = ENAMETOOLONG;
  if (path.copy(address.sun_path, sizeof address.sun_path) == sizeof address.sun_path) return {};
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
  return socket && use(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0
             ? std::move(socket)
             : Fd();
}

}  // namespace

Fd connect_to_agent(const std::string& path, int flags) { return stream_socket_at(path, flags, ::connect); }

AgentProcess::AgentProcess(const SandboxSpec& draft) : run_as_(draft.run_as) {
  // A socket's path holds 107 bytes, and what sbx puts here must be out of the command's reach.
  const std::string chosen = real_path(draft.host_temp_dir).value_or("/tmp");
  directory_ =
      cat(chosen.size() < 80 && !draft.files.is_writable(chosen) ? chosen : "/tmp", "/sbx-", random_hex(6));
  if (::mkdir(directory_.c_str(), 0700) != 0 || (run_as_ && ::chmod(directory_.c_str(), 0711) != 0))
    throw system_error(cat("make ", directory_), errno, "set TMPDIR to a directory that you may write");
}

AgentProcess::~AgentProcess() {
  if (pid_ > 0) {
    ::kill(pid_, SIGKILL);
    await_child(pid_);
  }
  remove_tree(directory_);
}

void AgentProcess::start(std::string_view program, const Credentials& lent, CredentialListener on_use) {
  callers_agent_ = lent.callers_agent;
  signer_ = lent.signer;
  on_use_ = std::move(on_use);
  const std::string path = join_path(directory_, agent_socket_name);
  listener_ = stream_socket_at(path, SOCK_NONBLOCK, ::bind);
  if (!listener_ || ::chmod(path.c_str(), 0600) != 0 ||
      (run_as_ && ::chown(path.c_str(), run_as_->uid, run_as_->gid) != 0) ||
      ::listen(listener_.get(), SOMAXCONN) != 0)
    throw system_error(cat("listen at ", path), errno);
  {
    auto ends = ChannelToAgent::make_pair();
    pid_ = start_confined_program(program, std::string(agent_process_name), ends.second);
    channel_ = std::move(ends.first);
  }
  channel_.send(lent.agent);
  await_step<from_agent::Confined>(channel_, "the sandbox's ssh agent");
}

std::optional<Duration> AgentProcess::add_waits(std::vector<pollfd>& waits) {
  const bool has_room = to_sign_.size() < most_waiting;
  waits.push_back({has_room ? listener_.get() : -1, POLLIN, 0});
  waits.push_back({has_room ? channel_.fd() : -1, POLLIN, 0});
  return to_sign_.empty() ? std::nullopt : std::optional(Duration(2));
}

void AgentProcess::work(std::span<const pollfd> waits) {
  if (waits[0].revents != 0) accept_client();
  if (waits[1].revents != 0) take_message();
  go_on_signing();
}

void AgentProcess::accept_client() const {
  Fd client(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!client || !channel_.has_room()) return;
  // An agent that has stopped must not stop sbx.
  Fd callers = callers_agent_.empty() ? Fd() : connect_to_agent(callers_agent_, SOCK_NONBLOCK);
  if (callers) ::fcntl(callers.get(), F_SETFL, 0);
  channel_.send(to_agent::Client{std::move(client), std::move(callers)});
}

void AgentProcess::take_message() {
  std::optional<from_agent::Message> message = channel_.receive();
  if (const auto* use = message ? std::get_if<CredentialEvent>(&*message) : nullptr) return on_use_(*use);
  if (auto* request =
          message && !signer_.argv.empty() ? std::get_if<from_agent::SignObject>(&*message) : nullptr)
    return to_sign_.push_back(std::move(*request));
  listener_.reset();
  channel_.close();
  ::kill(pid_, SIGKILL);
  warn("the sandbox's ssh agent has died, so nothing more is signed");
}

void AgentProcess::go_on_signing() {
  if (to_sign_.empty()) return;
  from_agent::SignObject& request = to_sign_.front();
  std::optional<HostResult> result;
  try {
    if (!signing_) signing_.emplace(signer_, request.object, signing_timeout);
    result = signing_->result();
  } catch (const Error& failure) {
    result = {.complaint = failure.what()};
  }
  if (!result) return;
  std::string& refusal = request.event.refusal;
  if (!result->has_succeeded) {
    refusal = cat("your signer ",
                  result->has_timed_out ? cat("gave no answer within ", format_duration(signing_timeout))
                                        : cat("failed (", result->complaint, ')'),
                  "; it has no terminal to ask at, so unlock the key outside first");
  }
  on_use_(request.event);
  const std::string answer = refusal.empty() ? '\1' + result->out : "";
  ::send(request.client.get(), answer.data(), answer.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  signing_.reset();
  to_sign_.pop_front();
}

// The agent tells of each signature before it hands that over.
bool AgentProcess::drain() {
  while (channel_.fd() >= 0 && channel_.has_message()) take_message();
  signing_.reset();
  to_sign_.clear();
  return true;
}

}  // namespace sbx::net
