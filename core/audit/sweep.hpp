#pragma once

#include "core/audit/log_writer.hpp"

namespace sbx {

// Deletes the rows up to record THROUGH, which the log already counts as pruned, and shrinks the file. It
// takes many short turns, so that runs go on meanwhile, and the log verifies wherever it is stopped.
void sweep(LogWriter& log, std::int64_t through);

// Whether so little is left of the disk that each step must be small.
bool is_disk_tight(const std::string& path);

}  // namespace sbx
