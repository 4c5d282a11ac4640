#pragma once

#include <sys/types.h>
#include <string_view>

namespace sbx {

// How a process is scheduled and shown. None of it confines.

// A scheduler that packs work onto few CPUs would run a new child only once its parent blocks. This moves
// the child to another CPU, so that both work at once, and leaves its affinity as it was. The child must not
// start the command meanwhile, which would inherit the narrower one.
void run_beside_this_process(pid_t child);

// Once, from main.
void remember_argument_area(int argc, char** argv);
// Replaces this process's name and command line, as ps shows them.
void set_process_title(const char* title);
// Overwrites TEXT wherever that command line holds it.
void hide_in_command_line(std::string_view text);

}  // namespace sbx
