#pragma once

#include "core/model/backend.hpp"

namespace sbx {

// The command runs in a container of an image, which gives it its system in place of the host's.
const Backend& docker_backend();
const Backend& podman_backend();

}  // namespace sbx
