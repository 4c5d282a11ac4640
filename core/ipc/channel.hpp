#pragma once

#include <sys/types.h>

#include "core/ipc/pack.hpp"
#include "core/model/outcome.hpp"

namespace sbx {

// One end of a SOCK_SEQPACKET socket between two of sbx's processes. The command never holds one.
class PacketSocket {
 public:
  PacketSocket() = default;
  explicit PacketSocket(Fd socket) : socket_(std::move(socket)) {}

  int fd() const { return socket_.get(); }
  Fd release() { return std::move(socket_); }
  void close() { socket_.reset(); }
  bool has_message() const;
  // False if the peer is not reading, or has gone.
  bool has_room() const;
  // Has the kernel tell, of each message that comes here, which process sent it.
  void identify_senders() const;

 protected:
  struct Packet {
    std::string bytes;
    std::list<Fd> descriptors;
    pid_t sender = 0;
  };

  static std::pair<Fd, Fd> socket_pair();
  // One that is too large for a packet goes as a file in memory.
  void send_packet(Packer message) const;
  std::optional<Packet> receive_packet() const;

 private:
  Fd socket_;
};

// INCOMING and OUTGOING are variants of all that may be said in one conversation.
template <typename Incoming, typename Outgoing>
class Channel : public PacketSocket {
 public:
  using Peer = Channel<Outgoing, Incoming>;
  using PacketSocket::PacketSocket;

  static std::pair<Channel, Peer> make_pair() {
    auto [ours, theirs] = socket_pair();
    return {Channel(std::move(ours)), Peer(std::move(theirs))};
  }

  // A peer that has gone shows in receive(), so this does not report it.
  void send(const Outgoing& message) const {
    Packer packer;
    packer(message);
    send_packet(std::move(packer));
  }

  // Waits for a message. Nothing means that the peer has gone, or has said what it never should.
  std::optional<Incoming> receive(pid_t* sender = nullptr) const try {
    std::optional<Packet> packet = receive_packet();
    if (!packet) return std::nullopt;
    if (sender != nullptr) *sender = packet->sender;
    return Unpacker(packet->bytes, std::move(packet->descriptors)).template next<Incoming>();
  } catch (const Error&) {
    return std::nullopt;
  }

  // For a turn in which only one kind may come.
  template <typename Kind>
  std::optional<Kind> receive_only() const {
    std::optional<Incoming> message = receive();
    if (!message || !std::holds_alternative<Kind>(*message)) return std::nullopt;
    return std::get<Kind>(std::move(*message));
  }
};

// For std::visit: a lambda for each kind of message.
template <typename... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <typename... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

// The socket NAME in DIRECTORY, whose path may be too long for an address. Closed, with errno set, on
// failure.
Fd listen_in(const std::string& directory, std::string_view name);
Fd connect_in(const std::string& directory, std::string_view name);

// An exception of a process that is being set up, on its way to the supervisor.
struct SetUpFailed {
  enum class Type { error, unavailable, needs_copy };

  Type type = Type::error;
  std::string problem, cure;

  static SetUpFailed of(const std::exception& failure);
  [[noreturn]] void rethrow() const;
  auto fields() { return std::tie(type, problem, cure); }
};

template <typename AnyChannel>
[[noreturn]] void fail_set_up(const AnyChannel& supervisor, const std::exception& failure) {
  try {
    supervisor.send(SetUpFailed::of(failure));
  } catch (...) {
    // The supervisor then reports that this process has died.
  }
  ::_exit(exit_code::cannot_start);
}

// In the supervisor: the next step of WHO's set-up. Throws unless that is what comes.
template <typename Step, typename AnyChannel>
Step await_step(const AnyChannel& channel, const std::string& who, pid_t* sender = nullptr) {
  auto message = channel.receive(sender);
  if (const auto* failure = message ? std::get_if<SetUpFailed>(&*message) : nullptr) failure->rethrow();
  if (!message || !std::holds_alternative<Step>(*message))
    throw Error(who + " died while it was being set up", "run `sbx doctor`");
  return std::get<Step>(std::move(*message));
}

}  // namespace sbx
