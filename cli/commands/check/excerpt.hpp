#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/model/verdict.hpp"

namespace sbx {

// SOURCE made printable, with carets under PARTS. Lines are folded to WIDTH so that the carets stay in
// place, and of a long text only the marked rows are shown.
std::string marked_excerpt(std::string_view source, const std::vector<TextRange>& parts, std::size_t width);

}  // namespace sbx
