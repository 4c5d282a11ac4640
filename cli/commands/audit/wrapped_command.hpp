#pragma once

#include <optional>
#include <string>

#include "core/base/text.hpp"

namespace sbx {

// What a model has written, where ARGV is the wrapper of its agent's shell tool. Anything can pose as one, so
// this serves to show a command, and never to judge it.
std::optional<std::string> script_within_wrapper(const Strings& argv);

}  // namespace sbx
