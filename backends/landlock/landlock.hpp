#pragma once

#include "core/model/backend.hpp"

namespace sbx {

// Landlock and seccomp without namespaces: for containers, and hosts that restrict namespaces.
const Backend& landlock_backend();

}  // namespace sbx
