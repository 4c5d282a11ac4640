#pragma once

#include <string>

#include "cli/arguments/command.hpp"

namespace sbx {

// After `sbx run --review`: shows what has changed, and asks what to do with it.
void review_box(const std::string& name, const Arguments& options);

}  // namespace sbx
