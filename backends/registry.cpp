#include "backends/registry.hpp"

#include "backends/bubblewrap/bubblewrap.hpp"
#include "backends/container/container.hpp"
#include "backends/firejail/firejail.hpp"
#include "backends/landlock/landlock.hpp"
#include "backends/native/native.hpp"
#include "backends/none/none.hpp"

namespace sbx {

Backends all_backends() {
  return {&native_backend(), &landlock_backend(), &bubblewrap_backend(), &firejail_backend(),
          &docker_backend(), &podman_backend(),   &none_backend()};
}

}  // namespace sbx
