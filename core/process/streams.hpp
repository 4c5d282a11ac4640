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

}  // namespace sbx
