#pragma once

#include "core/model/backend.hpp"

namespace sbx {

// Namespaces made by firejail, which is setuid root: for hosts that let no ordinary program make them.
const Backend& firejail_backend();

}  // namespace sbx
