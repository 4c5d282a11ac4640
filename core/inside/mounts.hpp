#pragma once

#include <memory>

#include "core/model/launch.hpp"

namespace sbx::native {

// Builds a tree in this process's own mount namespace, and then makes it the root. Meanwhile the host's /proc
// is covered, and can be reached only as the working directory.
class NewRoot {
 public:
  // The bounds are for all its private directories together.
  NewRoot(Bytes scratch_size, std::uint64_t scratch_files);
  ~NewRoot();

  void apply(const std::vector<MountStep>& steps);
  // Mounts that the host makes from now on do not show here.
  static void stop_following_host();
  // Over the host's directory, for later steps to take. Throws NoOverlay if the kernel will not.
  static void lay_overlay(const HeldDirectory& directory);
  // The host's file, on a read-only mount of its own. Closed if that fails.
  static Fd reopen_read_only(const std::string& path);
  // What STEP would mount, attached nowhere. It must need nothing of its target.
  Fd detached_mount(const MountStep& step);
  // Lets go of the host's root.
  void enter();

 private:
  class Builder;

  static std::string path_of(const Fd& file);

  mode_t callers_umask_;
  std::unique_ptr<Builder> builder_;
};

}  // namespace sbx::native
