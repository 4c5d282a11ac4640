#pragma once

#include "core/model/backend.hpp"

namespace sbx {

// No sandbox. The command still gets the clean environment, the timeout and the end of its whole tree.
const Backend& none_backend();

}  // namespace sbx
