#pragma once

#include <optional>
#include <string>

#include "core/model/caller.hpp"
#include "policy/risk/simple_command.hpp"

namespace sbx::judging {

// Where a path points. "whole_" is the directory itself, one that holds it, or all that is in it.
enum class Zone {
  stream,     // /dev/null, /dev/stdout
  workspace,  // scratch directories too
  whole_workspace,
  whole_scratch,
  repository,  // .git and its objects
  git_hooks,   // and git's config
  home,
  whole_home,
  startup_file,  // ~/.bashrc
  credentials,
  system,
  whole_system,  // /, /usr, /etc
  accounts,      // /etc/passwd
  passwords,     // /etc/shadow
  device,        // a disk, or the kernel's memory
  outside,
  some_name,  // a name, in a directory that is not known
  unknown,    // it may be anything
};

struct Surroundings {
  const Caller& caller;
  const Place& place;
};

// The absolute, normal path of WORD, if its start is known. Wildcards and unknown pieces stay as written.
std::optional<std::string> path_of(const Word& word, const Context& context, const Surroundings& around);

Zone zone_of(const Word& word, const Context& context, const Surroundings& around);

}  // namespace sbx::judging
