#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The interface files of a version 2 cgroup, by the descriptor of its directory.
namespace sbx::cgroup {

// Empty if it cannot be read. Without the final newline.
std::string read(int directory, const char* file);
// False, with errno set, if the kernel refuses VALUE.
bool write(int directory, const char* file, std::string_view value);
// The number after KEY in a file of such pairs, or 0.
std::uint64_t count(int directory, const char* file, std::string_view key);

}  // namespace sbx::cgroup
