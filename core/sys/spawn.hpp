#pragma once

namespace sbx {

// Once, from main.
void remember_argument_area(int argc, char** argv);

// Replaces this process's name and command line, as ps shows them.
void set_process_title(const char* title);

}  // namespace sbx
