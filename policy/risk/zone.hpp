#pragma once

#include <optional>
#include <string>

#include "core/sys/caller.hpp"
#include "policy/risk/simple_command.hpp"

namespace sbx::judging {

// Where a path points. "whole_" is the directory itself, one that holds it, or all that is in it.
enum class Zone {
  stream,     // /dev/null, /dev/stdout
  workspace,  // scratch directories too
  whole_workspace,
  whole_scratch,
  repository,  // .git and its objects
  git_hooks,   // and git's config, and sbx's
  home,
  whole_home,
  startup_file,  // ~/.bashrc
  credentials,
  system_credentials,
  system,
  whole_system,  // /, /usr, /etc
  accounts,      // /etc/passwd
  passwords,     // /etc/shadow
  device,        // a disk, or the kernel's memory
  outside,
  some_name,  // a name, in a directory that is not known
  unknown,    // it may be anything
};

class Flow;

struct Surroundings {
  const Caller& caller;
  const Place& place;
  const Flow& flow;
};

// The absolute, normal path of WORD, if its start is known. Wildcards and unknown pieces stay as written.
std::optional<std::string> path_of(const Word& word, const Context& context, const Surroundings& around);

// Bash takes /dev/tcp/HOST/PORT in a redirection for a connection.
inline bool is_socket_path(const Word& word) {
  return word.text().starts_with("/dev/tcp/") || word.text().starts_with("/dev/udp/");
}

// Whether reading all that lies below WORD reads credentials.
bool holds_credentials(const Word& word, const Context& context, const Surroundings& around);

Zone zone_of(const Word& word, const Context& context, const Surroundings& around);

}  // namespace sbx::judging
