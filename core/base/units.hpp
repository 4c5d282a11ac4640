#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sbx {

using Duration = std::chrono::milliseconds;
using Bytes = std::uint64_t;

// "90s", "1h30m", "1.5 hours", "250ms"; a bare number counts seconds.
std::optional<Duration> parse_duration(std::string_view text);
// "512M", "512mb", "1.5 GiB", in powers of 1024; a bare number counts bytes.
std::optional<Bytes> parse_size(std::string_view text);

// Exact, and read back by the functions above.
std::string format_duration(Duration duration);
std::string format_size(Bytes size);

}  // namespace sbx
