#pragma once

#include "policy/sandbox/view_builder.hpp"

namespace sbx {

// The same view, with an image in place of the host's system directories.
ImageSpec image_for(const SandboxSpec& spec, const Policy& policy, ViewBuilder view);

}  // namespace sbx
