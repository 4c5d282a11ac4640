#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sbx {

std::string to_hex(std::string_view bytes);
std::string sha256(std::string_view bytes);
std::string sha256_hex(std::string_view bytes);
std::string random_hex(std::size_t byte_count);
std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

}  // namespace sbx
