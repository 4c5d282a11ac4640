#pragma once

namespace sbx::native {

// Moves this process into a new network namespace, which has only its loopback.
void enter_private_network();

}  // namespace sbx::native
