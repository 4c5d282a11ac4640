#pragma once

#include <string>

namespace sbx {

// What to tell of a run that was stopped at LIMIT, with the cure.
std::string limit_message(const std::string& limit);

}  // namespace sbx
