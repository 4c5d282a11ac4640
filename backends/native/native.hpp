#pragma once

#include "core/model/backend.hpp"

namespace sbx {

// Namespaces, Landlock and seccomp, with no helper program.
const Backend& native_backend();

}  // namespace sbx
