#pragma once

#include "core/sys/fd.hpp"

namespace sbx::native {

// Moves this process into a new network namespace, with the loopback up.
void enter_private_network();
// A name server's socket there. Closed if it cannot be had.
Fd open_lookup_socket();

}  // namespace sbx::native
