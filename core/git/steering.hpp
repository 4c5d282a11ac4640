#pragma once

#include <chrono>

#include "core/base/text.hpp"
#include "core/sys/file_time.hpp"

// Finding what a command has left that git would obey outside the sandbox.
namespace sbx::git {

struct Steering {
  bool is_new_repository = false;  // else its hooks or its config have changed
  std::string path;
  Strings causes;  // the hooks and keys with which it can run programs
};

// The active hooks and the settings beyond the harmless ones.
Strings ways_to_run_programs(const std::string& git_dir);

// Among the repositories below WORKSPACE and the submodules of COMMON_DIR. Directories whose entries have
// changed are always searched, and the others for as long as BUDGET lasts.
std::vector<Steering> find_steering(const std::string& workspace, const std::string& common_dir,
                                    FileTime since, std::chrono::microseconds budget);

}  // namespace sbx::git
