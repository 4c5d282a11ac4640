#pragma once

#include <span>
#include <string_view>

#include "core/base/text.hpp"

namespace sbx::tools {

// What `sbx agent` knows of a coding agent. As with a Tool, a field is a list apart by spaces, and paths are
// relative to home.
struct Agent {
  std::string_view name;  // also its program's
  std::string_view package;
  std::string_view hosts;
  std::string_view state;  // as a Tool's
  // VARIABLE@HOSTS, the hosts apart by commas. One that is $NAME is a variable with a URL, which takes the
  // place of the others if it is set.
  std::string_view keys;
  // Passed on unless they are secret, and those that are set. A name may end in a star.
  std::string_view variables, set_variables;
  // Copied without their secrets. With FILE:KEY,KEY only those keys are, into what the agent keeps there.
  std::string_view settings;
  // Memory files, skills and the like, which are shown read-only. The last part of one may be a glob.
  std::string_view shown;
  // FILE:KEY,KEY: what a sign-in writes. No such key may make the agent run or load anything.
  std::string_view sign_in;
  // A file that it must find or write, in a directory that is protected if the project has it; and its text.
  std::string_view project_file, project_files_text;
  // Its own sandbox cannot start inside. The arguments that turn that off, and the options that would turn it
  // on again.
  std::string_view unsandboxing_arguments, sandboxing_options;
};

std::span<const Agent> known_agents();
// Throws for a name that is none of theirs.
const Agent& agent_named(std::string_view name);

struct KeysOfFile {
  std::string_view file;
  Strings keys;
};

std::vector<KeysOfFile> keys_of_files(std::string_view list);

}  // namespace sbx::tools
