#pragma once

#include <sys/types.h>
#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>

namespace sbx {

// The memory of a process that waits in a system call. Keeps the last blocks read, since arguments lie side
// by side.
class ProcessMemory {
 public:
  explicit ProcessMemory(pid_t pid) : pid_(pid) {}

  std::optional<std::string> string_at(std::uint64_t address, std::size_t longest);
  // Fewer than SIZE where the rest cannot be read.
  std::string bytes_at(std::uint64_t address, std::size_t size);
  // Null where it cannot be read.
  std::uint64_t pointer_at(std::uint64_t address, std::size_t size);

  template <typename Value>
  std::optional<Value> value_at(std::uint64_t address) {
    const std::string bytes = bytes_at(address, sizeof(Value));
    Value value{};
    std::memcpy(&value, bytes.data(), bytes.size());
    return bytes.size() == sizeof value ? std::optional(value) : std::nullopt;
  }

  // Whether a read has failed for lack of permission, and not for its address.
  bool is_forbidden() const { return is_forbidden_; }

 private:
  // It divides every page, so a block is either mapped whole or not at all.
  static constexpr std::uint64_t block_size = 1024;

  struct Block {
    std::optional<std::uint64_t> start;
    std::array<char, block_size> bytes;
  };

  std::string_view from(std::uint64_t address, Block& block);
  ssize_t read_block(std::uint64_t start, char* into);

  pid_t pid_;
  Block strings_, pointers_;
  bool is_forbidden_ = false;
};

}  // namespace sbx
