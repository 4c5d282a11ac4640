#pragma once

#include <vector>

#include "core/model/sandbox_spec.hpp"
#include "core/sys/fd.hpp"

namespace sbx::native {

// An inherited descriptor refers to the host's mount, where the command could change its file's mode and
// times. So files given for reading, and /dev/null, are opened again on read-only mounts.
class StreamGuard {
 public:
  static bool has_input_file();

  // Before the host's root is gone.
  void reopen_input_files(const FileView& files);
  // After it.
  static void reopen_null_devices();
  // The caller's descriptor moves on by what the command has read, as if they had shared it.
  void return_offsets() const;

 private:
  struct Reopened {
    Fd original;
    Fd copy;
  };
  std::vector<Reopened> reopened_;
};

}  // namespace sbx::native
