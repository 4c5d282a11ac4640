#pragma once

#include <string>
#include <vector>

#include "core/model/launch.hpp"

namespace sbx {

struct HostFacts {
  std::string terminal;  // the device on a standard stream
  Strings sockets;       // those that Landlock will not keep from the command
  bool runs_as_root = false;
  bool answers_lookups = false;
};

// In the order in which to apply them.
std::vector<MountStep> plan_mounts(const SandboxSpec& spec, const HostFacts& host);

// Those steps for /dev and /proc that nearly every plan has.
std::vector<MountStep> usual_mounts(bool runs_as_root);
// Takes those out of PLAN, if it has them all and no other step must come before them.
std::vector<MountStep> take_usual_mounts(std::vector<MountStep>& plan);

// What PLAN puts into the private home, relative to it.
Strings placed_in_home(const std::vector<MountStep>& plan, const SandboxSpec& spec);

}  // namespace sbx
