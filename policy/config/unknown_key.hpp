#pragma once

#include <string_view>

#include "core/base/error.hpp"
#include "core/model/origin.hpp"

namespace sbx::config {

// The names directly under SECTION, which is empty or ends in a dot: "limits." gives "timeout", ...
Strings names_under(std::string_view section);

// The error for NAME under SECTION, where only the KNOWN names belong.
Error unknown_key(std::string_view section, std::string_view name, const Strings& known,
                  const Origin& origin);

}  // namespace sbx::config
