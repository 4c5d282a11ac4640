#include "core/net/dns.hpp"

#include "core/net/host_rules.hpp"
#include "core/net/wire_reader.hpp"

namespace sbx::net::dns {

std::optional<Query> parse_query(std::string_view packet) {
  constexpr std::size_t response_or_opcode = 0xf800, longest_label = 63, longest_name = 254, internet = 1;
  WireReader reader(packet);
  reader.take(2);
  if ((reader.number(2) & response_or_opcode) != 0 || reader.number(2) != 1) return std::nullopt;
  reader.take(6);
  std::string name;
  for (std::string_view label; !(label = reader.counted(1)).empty();) {
    // A longer one is a pointer, and the first name has nothing to point to.
    if (label.size() > longest_label || contains(label, '.')) return std::nullopt;
    name.append(label).append(1, '.');
    if (name.size() > longest_name) return std::nullopt;
  }
  const std::size_t type = reader.number(2);
  if (reader.number(2) != internet || reader.is_short()) return std::nullopt;
  return Query{normal_name(name), type, std::string(packet.substr(0, packet.size() - reader.left()))};
}

std::string answer(const Query& query, Status status, const std::optional<Address>& address) {
  using namespace std::string_view_literals;
  constexpr int authoritative_response = 0x84, recursion_desired = 0x01, recursion_available = 0x80;
  // The question's name, type A, class IN, 60 seconds to live, 4 bytes.
  constexpr std::string_view record_start = "\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4"sv;
  std::string packet = query.packet;
  packet[2] = static_cast<char>(authoritative_response | (packet[2] & recursion_desired));
  packet[3] = static_cast<char>(recursion_available | static_cast<int>(status));
  packet.replace(6, 6, 6, '\0');
  if (!address || query.type != type_a) return packet;
  packet[7] = 1;
  return packet.append(record_start).append(address->wire());
}

}  // namespace sbx::net::dns
