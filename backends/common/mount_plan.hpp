#pragma once

#include <string>
#include <vector>

#include "core/model/sandbox_spec.hpp"

namespace sbx {

struct MountStep {
  enum class Kind {
    host,          // source: a path of the host
    scratch,       // a fresh directory that all may write
    home,          // a fresh directory for the command's user
    mask,          // an empty file or directory that cannot be read
    open_mask,     // such a directory, in which later steps make their mount points
    pin,           // a mask that a later step covers
    content,       // source: the file's bytes
    link,          // source: its target
    mounted_link,  // the same, but covering a file of the host
    proc,
    read_only,  // what is already at the target
    devpts,
  };

  // What the target lies in.
  enum class Ground {
    fresh,  // made for this run, and as yet out of anyone's reach
    home,   // the private home, which holds whatever commands have put there
    host,   // the target must exist, and is never changed
  };

  Kind kind;
  std::string target;
  std::string source;
  bool is_directory = true;
  bool is_writable = false;
  Ground ground = Ground::fresh;

  auto fields() { return std::tie(kind, target, source, is_directory, is_writable, ground); }
  bool operator==(const MountStep&) const = default;
};

struct HostFacts {
  std::string terminal;  // the device on a standard stream
  Strings sockets;       // those that Landlock will not keep from the command
  bool runs_as_root = false;
  bool has_gateway = false;
};

// In the order in which to apply them.
std::vector<MountStep> plan_mounts(const SandboxSpec& spec, const HostFacts& host);

// Those steps for /dev and /proc that nearly every plan has.
std::vector<MountStep> plan_usual_mounts(bool runs_as_root);

// What PLAN puts into the private home, relative to it.
Strings placed_in_home(const std::vector<MountStep>& plan, const SandboxSpec& spec);

}  // namespace sbx
