#pragma once

#include "core/model/backend.hpp"

namespace sbx::native {

// Starts an init that makes the namespaces, a closed network, /dev and /proc while the run is being planned,
// and is then sent the rest. Null where that fails; the set-up that follows will say why.
std::unique_ptr<HeadStart> make_head_start();

}  // namespace sbx::native
