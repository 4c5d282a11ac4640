#pragma once

#include <string>
#include <string_view>

namespace sbx::net {

// No opening is still unfinished at this size.
inline constexpr std::size_t longest_opening = 32 << 10;

// What the first bytes of a client show.
struct Opening {
  enum class Kind { unfinished, tls, bad_tls, other };

  Kind kind = Kind::unfinished;
  std::string server_name;  // normal; empty if its TLS hello has none
};

Opening read_opening(std::string_view bytes);

enum class Resemblance { unsure, yes, no };
// Whether BYTES start with an HTTP method.
Resemblance resembles_http(std::string_view bytes);

}  // namespace sbx::net
