#pragma once

#include <cstdint>
#include <string>

#include "core/sys/fd.hpp"

// Landlock's interface, which the kernel headers of older distributions lack.
namespace sbx::landlock {

inline constexpr std::uint64_t execute = 1U << 0;
inline constexpr std::uint64_t write_file = 1U << 1;
inline constexpr std::uint64_t read_file = 1U << 2;
inline constexpr std::uint64_t read_dir = 1U << 3;
inline constexpr std::uint64_t remove_file = 1U << 5;
inline constexpr std::uint64_t make_char = 1U << 6;
inline constexpr std::uint64_t make_dir = 1U << 7;
inline constexpr std::uint64_t make_reg = 1U << 8;
inline constexpr std::uint64_t make_block = 1U << 11;
inline constexpr std::uint64_t all_of_first_abi = (1U << 13) - 1;
inline constexpr std::uint64_t refer = 1U << 13;
inline constexpr std::uint64_t truncate = 1U << 14;
inline constexpr std::uint64_t ioctl_dev = 1U << 15;
inline constexpr std::uint64_t resolve_unix = 1U << 16;

inline constexpr std::uint64_t connect_tcp = 1U << 1;

inline constexpr std::uint64_t scope_abstract_unix = 1U << 0;
inline constexpr std::uint64_t scope_signal = 1U << 1;

struct RulesetAttributes {
  std::uint64_t handled_fs = 0;
  std::uint64_t handled_net = 0;
  std::uint64_t scoped = 0;
};

struct Abi {
  int version = 0;  // 0 where there is no Landlock

  bool present() const { return version >= 1; }
  // Before this, any ruleset forbids moving and linking between directories.
  bool allows_reparenting() const { return version >= 2; }
  bool governs_truncation() const { return version >= 3; }
  bool governs_tcp() const { return version >= 4; }
  bool governs_device_ioctls() const { return version >= 5; }
  bool scopes_signals() const { return version >= 6; }
  bool governs_unix_sockets() const { return version >= 9; }
};

Abi running_abi();

inline constexpr std::uint64_t read_rights = execute | read_file | read_dir;
inline constexpr std::uint64_t device_rights = read_file | write_file | truncate | ioctl_dev;
// Without resolve_unix, the command reaches just the sockets that it made itself.
inline constexpr std::uint64_t write_rights =
    (all_of_first_abi | refer | truncate | ioctl_dev) & ~(make_char | make_block);

// What a descriptor is open for.
std::uint64_t rights_of_stream(int stream);

// All that the running ABI can deny, less what is allowed here. Functions throw when the kernel refuses.
class Ruleset {
 public:
  // Without GOVERNS_FILES, it keeps only signals and abstract sockets inside.
  explicit Ruleset(bool governs_files = true, bool denies_tcp = false);

  // Follows no link, and passes over a path that is not there. Rights that do not fit the file are left out.
  void allow(const std::string& path, std::uint64_t rights);
  // So that it can be opened again, as /dev/stdin or /dev/fd/3, for what it is open for now.
  void allow_stream(int stream);
  void enforce();

 private:
  // False, with errno set, if the kernel refuses.
  bool add_rule(int file, std::uint64_t rights);

  std::uint64_t handled_ = 0;
  Fd ruleset_;
};

}  // namespace sbx::landlock
