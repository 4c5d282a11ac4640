#pragma once

#include <string>
#include <string_view>

namespace sbx::shell {

// The bytes that $'TEXT' stands for in a UTF-8 locale. As in bash, they end at the first NUL.
std::string decode_ansi_c(std::string_view text);

}  // namespace sbx::shell
