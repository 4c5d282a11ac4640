#include "core/gateway/redirects.hpp"

#include <arpa/inet.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <netinet/in.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "core/base/error.hpp"

namespace sbx::net {

void NetlinkBatch::request(int type, int flags, std::string_view header, const Content& attributes) {
  const std::size_t start = buffer_.size();
  buffer_.append(sizeof(nlmsghdr), '\0').append(header);
  attributes();
  const nlmsghdr head{.nlmsg_len = static_cast<std::uint32_t>(buffer_.size() - start),
                      .nlmsg_type = static_cast<std::uint16_t>(type),
                      .nlmsg_flags = static_cast<std::uint16_t>(NLM_F_REQUEST | flags)};
  std::memcpy(&buffer_[start], &head, sizeof head);
}

void NetlinkBatch::bytes(int type, std::string_view value) {
  const nlattr head{static_cast<std::uint16_t>(sizeof(nlattr) + value.size()),
                    static_cast<std::uint16_t>(type)};
  buffer_.append(bytes_of(head)).append(value);
  buffer_.resize(NLMSG_ALIGN(buffer_.size()));
}

void NetlinkBatch::big_endian(int type, std::uint32_t value) { bytes(type, bytes_of(htonl(value))); }

void NetlinkBatch::nested(int type, const Content& attributes) {
  const std::size_t start = buffer_.size();
  bytes(type | NLA_F_NESTED, {});
  attributes();
  const auto length = static_cast<std::uint16_t>(buffer_.size() - start);
  std::memcpy(&buffer_[start], &length, sizeof length);
}

// The kernel has done the work when send() returns, and has answered only what failed.
int NetlinkBatch::send(int socket) const {
  if (::send(socket, buffer_.data(), buffer_.size(), 0) < 0) return errno;
  struct {
    nlmsghdr head;
    nlmsgerr failure;
  } answer{};
  int first_error = 0;
  while (::recv(socket, &answer, sizeof answer, MSG_DONTWAIT) > 0) {
    if (answer.head.nlmsg_type == NLMSG_ERROR && first_error == 0) first_error = -answer.failure.error;
  }
  return first_error;
}

namespace {

constexpr int loopback_index = 1;
// The chain's table has the same name.
constexpr const char* chain_name = "sbx";

struct Redirect {
  Network network;
  int port = 0;  // any
  int to = 0;    // where it was headed
};

std::vector<Redirect> redirects_for(const HostRules& rules, const StandInAddresses& stand_ins) {
  std::vector<Redirect> all{{*Network::parse("127.0.0.0/8")}, {{loopback_v6()}}, {{own_address()}}};
  for (const StandInAddresses::Range& range : stand_ins.ranges()) {
    for (const int port : range.is_open ? Ports{0} : range.ports)
      all.push_back({range.network, port, gateway_port});
  }
  all.push_back({StandInAddresses::whole(), 0, closed_port});
  for (const HostPattern& pattern : rules.denied_networks())
    all.push_back({pattern.network, pattern.port, closed_port});
  for (const HostPattern& pattern : rules.allowed_networks()) {
    for (const int port : pattern.ports()) all.push_back({pattern.network, port, gateway_port});
  }
  for (const char* rest : {"0.0.0.0/0", "::/0"})
    all.push_back({*Network::parse(rest), 0, stand_ins.is_all_open() ? gateway_port : closed_port});
  return all;
}

// One transaction. `nft --debug=netlink` shows rules in these terms.
class NatBatch : private NetlinkBatch {
 public:
  NatBatch() { mark(NFNL_MSG_BATCH_BEGIN); }

  void add_chain() {
    constexpr auto before_other_nat = static_cast<std::uint32_t>(-100);
    change(NFT_MSG_NEWTABLE, [&] { text(NFTA_TABLE_NAME, chain_name); });
    change(NFT_MSG_NEWCHAIN, [&] {
      text(NFTA_CHAIN_TABLE, chain_name);
      text(NFTA_CHAIN_NAME, chain_name);
      text(NFTA_CHAIN_TYPE, "nat");
      nested(NFTA_CHAIN_HOOK, [&] {
        big_endian(NFTA_HOOK_HOOKNUM, NF_INET_LOCAL_OUT);
        big_endian(NFTA_HOOK_PRIORITY, before_other_nat);
      });
    });
  }

  void add_rule(const Redirect& redirect) {
    change(NFT_MSG_NEWRULE, [&] {
      text(NFTA_RULE_TABLE, chain_name);
      text(NFTA_RULE_CHAIN, chain_name);
      nested(NFTA_RULE_EXPRESSIONS, [&] {
        match(redirect);
        redirect.to != 0 ? send_to(redirect.to) : accept();
      });
    });
  }

  bool commit(int socket) {
    mark(NFNL_MSG_BATCH_END);
    return send(socket) == 0;
  }

 private:
  void mark(int type) {
    request(type, 0, bytes_of(nfgenmsg{AF_UNSPEC, NFNETLINK_V0, htons(NFNL_SUBSYS_NFTABLES)}));
  }

  void change(int type, const Content& attributes) {
    request(NFNL_SUBSYS_NFTABLES << 8 | type, NLM_F_CREATE | NLM_F_APPEND,
            bytes_of(nfgenmsg{NFPROTO_INET, NFNETLINK_V0, 0}), attributes);
  }

  void expression(const std::string& name, const Content& attributes) {
    nested(NFTA_LIST_ELEM, [&] {
      text(NFTA_EXPR_NAME, name);
      nested(NFTA_EXPR_DATA, attributes);
    });
  }

  void value(int type, std::string_view content) {
    nested(type, [&] { bytes(NFTA_DATA_VALUE, content); });
  }

  void load(std::uint32_t header, std::uint32_t offset, std::size_t size) {
    expression("payload", [&] {
      big_endian(NFTA_PAYLOAD_DREG, NFT_REG_1);
      big_endian(NFTA_PAYLOAD_BASE, header);
      big_endian(NFTA_PAYLOAD_OFFSET, offset);
      big_endian(NFTA_PAYLOAD_LEN, static_cast<std::uint32_t>(size));
    });
  }

  void compare(std::uint32_t how, std::string_view content) {
    expression("cmp", [&] {
      big_endian(NFTA_CMP_SREG, NFT_REG_1);
      big_endian(NFTA_CMP_OP, how);
      value(NFTA_CMP_DATA, content);
    });
  }

  void match_meta(std::uint32_t key, std::uint8_t wanted) {
    expression("meta", [&] {
      big_endian(NFTA_META_DREG, NFT_REG_1);
      big_endian(NFTA_META_KEY, key);
    });
    compare(NFT_CMP_EQ, bytes_of(wanted));
  }

  void match(const Redirect& redirect) {
    constexpr std::uint32_t v4_destination = 16, v6_destination = 24, destination_port = 2;
    const Network& network = redirect.network;
    const bool is_v4 = network.base.is_v4();
    Address first = network.base, last = network.base;
    const Address mask = network.mask();
    for (std::size_t i = 0; i < mask.bytes.size(); ++i) {
      first.bytes[i] &= mask.bytes[i];
      last.bytes[i] |= static_cast<unsigned char>(~mask.bytes[i]);
    }
    const std::size_t skipped = is_v4 ? 12 : 0;
    match_meta(NFT_META_L4PROTO, IPPROTO_TCP);
    match_meta(NFT_META_NFPROTO, is_v4 ? NFPROTO_IPV4 : NFPROTO_IPV6);
    load(NFT_PAYLOAD_NETWORK_HEADER, is_v4 ? v4_destination : v6_destination, mask.bytes.size() - skipped);
    compare(NFT_CMP_GTE, bytes_of(first).substr(skipped));
    compare(NFT_CMP_LTE, bytes_of(last).substr(skipped));
    if (redirect.port == 0) return;
    load(NFT_PAYLOAD_TRANSPORT_HEADER, destination_port, 2);
    compare(NFT_CMP_EQ, bytes_of(htons(static_cast<std::uint16_t>(redirect.port))));
  }

  void send_to(int port) {
    expression("immediate", [&] {
      big_endian(NFTA_IMMEDIATE_DREG, NFT_REG_1);
      value(NFTA_IMMEDIATE_DATA, bytes_of(htons(static_cast<std::uint16_t>(port))));
    });
    expression("redir", [&] { big_endian(NFTA_REDIR_REG_PROTO_MIN, NFT_REG_1); });
  }

  void accept() {
    expression("immediate", [&] {
      big_endian(NFTA_IMMEDIATE_DREG, NFT_REG_VERDICT);
      nested(NFTA_IMMEDIATE_DATA,
             [&] { nested(NFTA_DATA_VERDICT, [&] { big_endian(NFTA_VERDICT_CODE, NF_ACCEPT); }); });
    });
  }
};

int add_local_route(int socket, unsigned char family) {
  NetlinkBatch batch;
  const rtmsg route{.rtm_family = family,
                    .rtm_table = RT_TABLE_MAIN,
                    .rtm_protocol = RTPROT_STATIC,
                    .rtm_scope = RT_SCOPE_HOST,
                    .rtm_type = RTN_LOCAL};
  batch.request(RTM_NEWROUTE, NLM_F_CREATE, bytes_of(route), [&] {
    batch.bytes(RTA_OIF, bytes_of(loopback_index));
    if (family == AF_INET) batch.bytes(RTA_PREFSRC, own_address().wire());
  });
  return batch.send(socket);
}

}  // namespace

Address own_address() { return *Address::parse("192.0.0.8"); }

void claim_all_addresses() {
  const Fd socket(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  NetlinkBatch batch;
  const ifaddrmsg address{.ifa_family = AF_INET, .ifa_prefixlen = 32, .ifa_index = loopback_index};
  batch.request(RTM_NEWADDR, NLM_F_CREATE, bytes_of(address),
                [&] { batch.bytes(IFA_LOCAL, own_address().wire()); });
  int error = batch.send(socket.get());
  if (error == 0) error = add_local_route(socket.get(), AF_INET);
  if (error != 0) throw system_error("set up the sandbox's addresses", error, "run `sbx doctor`");
  // Where IPv6 is off, a connection to such an address fails at once anyway.
  add_local_route(socket.get(), AF_INET6);
}

Fd redirect_connections(const HostRules& rules, const StandInAddresses& stand_ins) {
  // A batch must fit into the socket's buffer.
  constexpr std::size_t rules_in_batch = 200;
  Fd socket(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_NETFILTER));
  const std::vector<Redirect> redirects = redirects_for(rules, stand_ins);
  for (std::size_t first = 0; first < redirects.size(); first += rules_in_batch) {
    NatBatch batch;
    if (first == 0) batch.add_chain();
    for (std::size_t i = first; i < std::min(first + rules_in_batch, redirects.size()); ++i)
      batch.add_rule(redirects[i]);
    if (batch.commit(socket.get())) continue;
    if (first == 0) return {};
    throw Error("the kernel does not take all of the network's rules", "name fewer addresses");
  }
  return socket;
}

Endpoint original_destination(int socket) {
  // SO_ORIGINAL_DST and IP6T_SO_ORIGINAL_DST, whose headers do not compile as C++.
  constexpr int before_nat = 80;
  sockaddr_storage raw{};
  socklen_t size = sizeof raw;
  ::getsockname(socket, reinterpret_cast<sockaddr*>(&raw), &size);
  const Endpoint local = Endpoint::from(raw);
  size = sizeof raw;
  const bool was_redirected = local.port == gateway_port || local.port == closed_port;
  return was_redirected && ::getsockopt(socket, raw.ss_family == AF_INET ? SOL_IP : SOL_IPV6, before_nat,
                                        &raw, &size) == 0
             ? Endpoint::from(raw)
             : local;
}

}  // namespace sbx::net
