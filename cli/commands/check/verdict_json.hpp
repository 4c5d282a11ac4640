#pragma once

#include <string>
#include <string_view>

#include "core/model/verdict.hpp"

// Each is one line of JSON, with its newline.
namespace sbx {

std::string verdict_as_json(const Verdict& verdict);
// For input that could not be judged. It has a verdict's fields too, and denies.
std::string failure_as_json(std::string_view message);

}  // namespace sbx
