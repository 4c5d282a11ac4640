#include "core/gateway/opening.hpp"

#include "core/net/host_rules.hpp"
#include "core/net/wire_reader.hpp"

namespace sbx::net {
namespace {

using OpeningKind = Opening::Kind;

constexpr std::size_t cipher_change_record = 20, handshake_record = 22, tls_major = 3;

// Of two names, a server might take the one that was not checked.
std::optional<std::string> only_server_name(std::string_view extension) {
  WireReader outer(extension);
  WireReader list(outer.counted(2));
  const bool is_host = list.number(1) == 0;
  const std::string_view name = list.counted(2);
  if (!is_host || name.empty() || list.left() + outer.left() != 0) return std::nullopt;
  return normal_name(name);
}

// RFC 8446, section 4.1.2.
Opening read_client_hello(std::string_view body) {
  constexpr std::size_t version_and_random = 34, server_name_extension = 0;
  WireReader hello(body);
  hello.take(version_and_random);
  for (const std::size_t size_of_length : {1, 2, 1}) hello.counted(size_of_length);
  WireReader extensions(hello.left() > 0 ? hello.counted(2) : "");
  Opening opening{OpeningKind::tls};
  while (extensions.left() > 0) {
    const std::size_t type = extensions.number(2);
    const std::string_view content = extensions.counted(2);
    if (type != server_name_extension) continue;
    const std::optional<std::string> name = only_server_name(content);
    if (!name || name->empty() || !opening.server_name.empty()) return {OpeningKind::bad_tls};
    opening.server_name = *name;
  }
  return hello.is_short() || hello.left() != 0 || extensions.is_short() ? Opening{OpeningKind::bad_tls}
                                                                        : opening;
}

// A hello may be spread over any number of records.
Opening read_records(std::string_view bytes) {
  constexpr std::size_t client_hello = 1;
  std::string handshake;
  for (WireReader records(bytes); records.left() > 0;) {
    if (records.number(1) != handshake_record) return {OpeningKind::bad_tls};
    records.take(2);
    handshake += records.counted(2);
    WireReader message(handshake);
    if (!handshake.empty() && message.number(1) != client_hello) return {OpeningKind::bad_tls};
    const std::string_view body = message.counted(3);
    if (!message.is_short()) return read_client_hello(body);
  }
  return {bytes.size() < longest_opening ? OpeningKind::unfinished : OpeningKind::bad_tls};
}

}  // namespace

Opening read_opening(std::string_view bytes) {
  WireReader start(bytes);
  const std::size_t type = start.number(1);
  if (!start.is_short() && (type < cipher_change_record || type > handshake_record))
    return {OpeningKind::other};
  const std::size_t major = start.number(1);
  if (!start.is_short() && major != tls_major) return {OpeningKind::other};
  start.take(1);
  const std::size_t length = start.number(2);
  if (start.is_short()) return {OpeningKind::unfinished};
  if (type == handshake_record) return read_records(bytes);
  // Some servers pass over such a record before the hello. Other protocols begin with these bytes by chance.
  return {length == (type == cipher_change_record ? 1 : 2) ? OpeningKind::bad_tls : OpeningKind::other};
}

Resemblance resembles_http(std::string_view bytes) {
  constexpr std::size_t longest_method = 20;
  const std::size_t end = std::min(bytes.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-"), bytes.size());
  const std::string_view rest = bytes.substr(end);
  if (end > longest_method || (end == 0 && !bytes.empty())) return Resemblance::no;
  if (rest.empty() || rest == " ") return Resemblance::unsure;
  return rest.starts_with(" /") || rest.starts_with(" *") || rest.starts_with(" http") ? Resemblance::yes
                                                                                       : Resemblance::no;
}

}  // namespace sbx::net
