#pragma once

#include "core/model/sandbox_spec.hpp"
#include "core/sys/fd.hpp"

namespace sbx {

// Keeps sbx's own files off descriptors 0, 1 and 2 where the caller closed those. The command finds them
// closed.
void reserve_standard_streams();

// Lets go of stdin and stdout, so that the other end of a pipe learns at once when the command closes them.
void release_standard_streams();

// In the sandbox's first process.
void adopt_streams(const Streams& streams);

// Closed where there is none.
Fd open_controlling_terminal();

// What a command writes to its end is read from ours, which does not block.
struct StreamEnds {
  Fd ours, theirs;
};

// Throws.
StreamEnds open_output_pipe();
// Without their end, and with errno set, if there is none to be had.
StreamEnds open_pseudo_terminal();

}  // namespace sbx
