#pragma once

#include "core/sys/fd.hpp"

namespace sbx {

// What a command writes to its end is read from ours, which does not block.
struct StreamEnds {
  Fd ours, theirs;
};

// Throws.
StreamEnds open_output_pipe();
// Without their end, and with errno set, if there is none to be had.
StreamEnds open_pseudo_terminal();

}  // namespace sbx
