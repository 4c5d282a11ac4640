#pragma once

#include <string>
#include <string_view>

#include "core/model/origin.hpp"

namespace sbx::config {

// The bytes of a policy file as UTF-8 that is safe to give to the parser. Takes UTF-16 and byte order
// marks; throws for other encodings, and for nesting that no policy needs.
std::string source_text(std::string_view bytes, const Origin& file);

}  // namespace sbx::config
