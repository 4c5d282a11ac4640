#pragma once

#include "cli/mcp/tool.hpp"

// A file is read or written by a command in the sandbox, so the kernel applies the very same policy.
namespace sbx::mcp {

inline constexpr std::size_t largest_file = 1 << 20;

struct FileJob {
  const char* action;  // "read" or "write"
  std::string script;  // for sh -e, with the call's path as $1
  std::string name;    // its $0, by which the log shows it
  Strings more_arguments;
  Fd input;
  std::size_t kept = largest_file;
};

// The argument "path", made absolute; the server's directory where that is not given.
std::string path_in(const ToolCall& call);
const Process& access_file(ToolCall& call, FileJob job);
// Throws what the script and sbx have said, unless it has succeeded.
void check_success(const Process& process, const ToolCall& call);

}  // namespace sbx::mcp
