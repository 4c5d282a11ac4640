#pragma once

#include <sys/stat.h>
#include <functional>
#include "core/model/events.hpp"
#include "core/model/sandbox_spec.hpp"

namespace sbx {

// What the sandbox has of its own, so that the host's is not missed.
bool is_provided(const std::string& path, const SandboxSpec& spec);
// What programs try as a matter of course, and do well without.
bool is_noise(const std::string& path, const SandboxSpec& spec);

// The tool's directory in the caller's home, if PATH is a hidden part of one.
std::string cache_around(const std::string& path, const SandboxSpec& spec);

// Why one access fails in the sandbox although the host would have allowed it.
struct Obstacle {
  enum class Kind {
    hidden,
    in_cache,  // hidden too, but tools are used to a miss there
    read_only,
    protected_by_default,
    ruled_out,  // by a rule of the policy, which no grant lifts
    sbx_own,
    host_socket,
    kept_private,  // it was written, but not to the host
  };

  Kind kind = Kind::hidden;
  bool is_write = false;
  bool was_only_sought = false;
  std::string path;
  std::string grant;  // the least that would have to be read or written
  Origin origin;      // of the rule in the way
};

// What a process finds at a path, without following a last link.
using StatusInside = std::function<std::optional<struct stat>(pid_t, const std::string&)>;
std::optional<struct stat> status_in_namespace(pid_t pid, const std::string& path);

// The process must still be waiting in its call. Gives nothing for an ordinary miss.
std::optional<Obstacle> find_obstacle(const FileAccess& access, const SandboxSpec& spec,
                                      const StatusInside& status_inside);

}  // namespace sbx
