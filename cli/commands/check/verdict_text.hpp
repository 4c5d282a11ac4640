#pragma once

#include <string>
#include <string_view>

#include "core/model/verdict.hpp"

namespace sbx {

// For people. SOURCE is the text that the verdict's ranges refer to.
std::string verdict_as_text(const Verdict& verdict, std::string_view source);

}  // namespace sbx
