#include "backends/registry.hpp"

#include "backends/bubblewrap/bubblewrap.hpp"
#include "backends/landlock/landlock.hpp"
#include "backends/native/native.hpp"
#include "backends/none/none.hpp"

namespace sbx {

Backends all_backends() {
  return {&native_backend(), &landlock_backend(), &bubblewrap_backend(), &none_backend()};
}

}  // namespace sbx
