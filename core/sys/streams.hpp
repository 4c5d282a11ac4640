#pragma once

#include <sys/stat.h>

#include <string>

#include "core/sys/fd.hpp"
#include "core/sys/privileges.hpp"

namespace sbx {

// Keeps sbx's own files off descriptors 0, 1 and 2 where the caller closed those. The command finds them
// closed.
void reserve_standard_streams();

// Lets go of stdin and stdout, so that the other end of a pipe learns at once when the command closes them.
void release_standard_streams();
// For a process that only passes them on, once it has.
void close_standard_streams();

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

// Nothing for one that merely holds the place of a closed stream.
std::optional<struct stat> status_of_stream(int stream);
// The path by which a stream's file can be reached now.
std::optional<std::string> path_of_stream(int stream);
// A pipe belongs to its maker, and another user could not open it again as /dev/stdout.
void give_pipes_to(const Identity& user);

}  // namespace sbx
