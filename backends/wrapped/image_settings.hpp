#pragma once

#include "core/process/confinement.hpp"

namespace sbx {

// In a PATH that is handed over, stands for the image's.
inline constexpr std::string_view image_search_path = "$IMAGE";

// In a container's init: adds the image's own variables to those of LAUNCH, and finds a shell for a script.
void adopt_image_settings(Launch& launch, bool runs_script);

}  // namespace sbx
