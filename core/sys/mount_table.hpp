#pragma once

#include "core/base/text.hpp"

namespace sbx {

// Those of this process's mount namespace.
Strings mount_points();

}  // namespace sbx
