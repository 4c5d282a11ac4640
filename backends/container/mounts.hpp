#pragma once

#include "backends/common/mount_plan.hpp"

namespace sbx::container {

// Turns a plan into an engine's options. An engine mounts only what exists on the host, so masks and
// stand-ins are made in a directory of the run's own.
class Mounts {
 public:
  Mounts(std::string directory, Bytes scratch_size)
      : directory_(std::move(directory)), scratch_size_(scratch_size) {}

  void add(const MountStep& step);
  // An engine leaves what is mounted below a read-only directory writable.
  void add_submounts(const FileView& files);
  void bind(const std::string& source, const std::string& target, bool is_writable = false);

  Strings options() const;

 private:
  std::string make(const MountStep& step, std::string_view content, mode_t mode);
  void make_mount_point(const MountStep& step) const;

  std::string directory_;
  Bytes scratch_size_;
  // By target, since an engine takes only one for each.
  std::map<std::string, Strings> options_;
  std::map<std::string, std::string> open_masks_;
};

}  // namespace sbx::container
