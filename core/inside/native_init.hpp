#pragma once

#include "core/inside/init.hpp"

namespace sbx::native {

// What init does under the native backend, in new user, mount, pid and IPC namespaces.
from_init::Finished run_native_init(Init& init, const NativePrelude& prelude);

}  // namespace sbx::native
