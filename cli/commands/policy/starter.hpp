#pragma once

#include <string>

#include "core/base/text.hpp"

// The first policy of a project.
namespace sbx {

// What the top directory of a workspace shows.
struct Project {
  Strings kinds;      // "npm", "cargo", ...
  Strings env_files;  // as patterns; templates are not among them
  Strings ci_files;
  Strings fetching_commands;
  Strings outward_commands;  // those that publish, deploy or install
  Strings variables;
};

Project survey_project(const std::string& workspace);

// What is not commented out only tightens, so it needs no trust. Without CAN_DENY, the rule for the .env
// files is a comment too.
std::string starter_policy(const Project& project, bool can_deny);

}  // namespace sbx
