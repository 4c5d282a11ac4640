#pragma once

#include <string_view>

namespace sbx {

// The executable built from core/network/gateway/.
std::string_view gateway_program();

}  // namespace sbx
