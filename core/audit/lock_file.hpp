#pragma once

#include <csignal>
#include <string>
#include <string_view>

#include "core/base/units.hpp"
#include "core/sys/fd.hpp"

namespace sbx {

// audit.lock, an empty file beside the log. Writers take turns at its first byte, and each live run holds
// a byte that its id selects. The kernel lets go when the holder dies, so a reader tells "running" from
// "lost" without pids, across namespaces and reboots.
class LockFile {
 public:
  class Turn {
   public:
    Turn(const LockFile& file, Duration timeout);
    Turn(const Turn&) = delete;
    ~Turn();

   private:
    const LockFile& file_;
    sigset_t signals_before_{};
  };

  static LockFile for_writing(const std::string& directory);
  // Creates nothing: without the file, no run is alive.
  static LockFile for_reading(const std::string& directory);

  // Lasts until this is destroyed, here and in the children that inherit it and do not exec.
  void mark_alive(std::string_view run) const;
  bool is_alive(std::string_view run) const;

 private:
  LockFile(Fd file, std::string log) : file_(std::move(file)), log_(std::move(log)) {}

  Fd file_;
  std::string log_;
};

}  // namespace sbx
