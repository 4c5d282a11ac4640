#pragma once

#include "policy/risk/call.hpp"
#include "policy/risk/rule.hpp"

// One for each table file. A program's rules all stand in one of them.
namespace sbx::judging {

extern const Area build_area;
extern const Area cloud_area;
extern const Area container_area;
extern const Area database_area;
extern const Area file_area;
extern const Area git_area;
extern const Area network_area;
extern const Area package_area;
extern const Area shell_area;
extern const Area system_area;
extern const Area text_area;

// For programs whose arguments are a small language of their own.

void inspect_find(Call& call);
// What find prints, a name a line.
Word names_found_by(const Call& call);
void inspect_fd(Call& call);
void inspect_xargs(Call& call);
void inspect_parallel(Call& call);
void inspect_sed(Call& call);
void inspect_awk(Call& call);
// For ssh, su and their like, which start a shell that reads the input if they are given no command.
void inspect_login(Call& call);

}  // namespace sbx::judging
