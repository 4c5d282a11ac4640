#include "backends/common/backends.hpp"

namespace sbx {

Backends all_backends() {
  return {&native_backend(), &landlock_backend(), &bubblewrap_backend(), &firejail_backend(),
          &docker_backend(), &podman_backend(),   &none_backend()};
}

}  // namespace sbx
