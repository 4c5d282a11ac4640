#pragma once

#include <vector>

#include "core/changes/undo/recorder.hpp"

namespace sbx::undo {

// The net effect of several runs, which may have overlapped, as if one had made it: each path goes from the
// first version that one of them found to the last that one left. What was changed between them counts as the
// host's.
Recording join_recordings(std::vector<Recording> recordings);

}  // namespace sbx::undo
