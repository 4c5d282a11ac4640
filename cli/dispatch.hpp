#pragma once

#include "core/base/text.hpp"

namespace sbx {

// Runs the command that WORDS name and gives its exit code. Failures end here, as one message.
int dispatch(const Strings& words);

}  // namespace sbx
