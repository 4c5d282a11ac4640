#pragma once

#include "core/model/backend.hpp"
#include "core/model/launch.hpp"

namespace sbx {

// The launch that SPEC describes, for BACKEND to adjust. If that confines, it has the usual filter and no
// path yet. Throws where a standard stream would give the command a way around its view of the files.
Launch launch_for(const SandboxSpec& spec, const Backend& backend);
void allow_special_files(Launch& launch, const FileView& files);

// For a backend that cannot lay overlays.
void refuse_overlays(const SandboxSpec& spec);

}  // namespace sbx
