#include "core/network/opening.hpp"

#include "core/network/host_pattern.hpp"
#include "core/network/wire_reader.hpp"

namespace sbx::net {
namespace {

using OpeningKind = Opening::Kind;

constexpr std::size_t first_record_type = 20, handshake_record = 22, last_record_type = 24, tls_major = 3;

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
  // Some servers pass over an alert that comes before the hello, so any record counts as TLS.
  const std::size_t type = start.number(1);
  if (!start.is_short() && (type < first_record_type || type > last_record_type)) return {OpeningKind::other};
  const std::size_t major = start.number(1);
  if (start.is_short()) return {OpeningKind::unfinished};
  return major == tls_major ? read_records(bytes) : Opening{OpeningKind::other};
}

Resemblance resembles_http(std::string_view bytes) {
  constexpr std::string_view methods[] = {"GET ",      "HEAD ",    "POST ",  "PUT ",     "DELETE ",
                                          "PATCH ",    "OPTIONS ", "TRACE ", "CONNECT ", "QUERY ",
                                          "PROPFIND ", "MKCOL ",   "COPY ",  "MOVE "};
  const auto is_there = [bytes](std::string_view method) { return bytes.starts_with(method); };
  const auto may_come = [bytes](std::string_view method) { return method.starts_with(bytes); };
  if (std::ranges::any_of(methods, is_there)) return Resemblance::yes;
  return std::ranges::any_of(methods, may_come) ? Resemblance::unsure : Resemblance::no;
}

}  // namespace sbx::net
