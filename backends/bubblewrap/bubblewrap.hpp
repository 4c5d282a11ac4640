#pragma once

#include "core/model/backend.hpp"

namespace sbx {

// The native backend's view, built by bwrap: for hosts that let bwrap make namespaces, but not sbx.
const Backend& bubblewrap_backend();

}  // namespace sbx
