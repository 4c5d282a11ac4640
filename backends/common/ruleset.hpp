#pragma once

#include <string>

#include "backends/common/landlock_abi.hpp"
#include "core/sys/fd.hpp"

namespace sbx::landlock {

inline constexpr std::uint64_t read_rights = execute | read_file | read_dir;
inline constexpr std::uint64_t device_rights = read_file | write_file | truncate | ioctl_dev;
// No rule grants resolve_unix, which leaves the command just the sockets that it made itself.
inline constexpr std::uint64_t write_rights =
    (all_of_first_abi | refer | truncate | ioctl_dev) & ~(make_char | make_block);

// All that the running ABI can deny, less what is allowed here. Functions throw when the kernel refuses.
class Ruleset {
 public:
  enum class Governs { everything, signals_and_abstract_sockets };

  Ruleset(Abi abi, Governs governs);

  // Follows no link, and passes over a path that is not there. Rights that do not fit the file are left out.
  void allow(const std::string& path, std::uint64_t rights);
  // So that /dev/stdin, /dev/stdout and /dev/stderr can be opened again, for what they are open for now.
  void allow_standard_streams();
  void enforce();

 private:
  // False, with errno set, if the kernel refuses.
  bool add_rule(int file, std::uint64_t rights);

  std::uint64_t handled_ = 0;
  Fd ruleset_;
};

}  // namespace sbx::landlock
