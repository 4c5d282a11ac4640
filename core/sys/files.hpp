#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <ctime>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/sys/fd.hpp"

// Functions that return nothing or false leave the reason in errno.
namespace sbx {

std::optional<struct stat> status_of(const std::string& path);
// Of a symbolic link itself, not of its target.
std::optional<struct stat> link_status_of(const std::string& path);
bool exists(const std::string& path);
bool is_directory(const std::string& path);
std::optional<std::string> read_link(const std::string& path);
std::optional<std::string> real_path(const std::string& path);

// Fails with EFBIG beyond MAX_SIZE bytes.
std::optional<std::string> read_all(int fd, std::size_t max_size);
// Fails with EINVAL for anything but a regular file, so that a planted FIFO cannot stall the caller.
std::optional<std::string> read_file(const std::string& path, std::size_t max_size = 1 << 20);
// Readers see the old content or the new, never a part. Throws.
void replace_file(const std::string& path, std::string_view content, mode_t mode = 0600);

enum class Executable { no, yes };
// A file without a name, to be read from its start. Throws.
Fd memory_file(std::string_view content, Executable executable = Executable::no);

// From where each descriptor stands, to the end. MEANWHILE is called every few milliseconds.
bool copy_bytes(int from, int to, const std::function<void()>& meanwhile = {});

struct DirectoryEntry {
  std::string name;
  unsigned char type;  // DT_DIR, DT_LNK, ...; never DT_UNKNOWN for an entry that still exists
};
// Empty if the directory cannot be read.
std::vector<DirectoryEntry> list_directory(const std::string& path);

// Makes what is missing of PATH, private to the owner. Throws.
void make_directories(const std::string& path);
// Follows no links, and opens up directories that their owner has locked.
bool remove_tree(const std::string& path);
bool remove_tree_at(int parent, const std::string& name);

// Nanoseconds, as files are stamped.
using FileTime = std::int64_t;

template <typename Stamp>
FileTime file_time(const Stamp& stamp) {
  return FileTime{stamp.tv_sec} * 1'000'000'000 + stamp.tv_nsec;
}

// Files are stamped by the kernel's ticks, so one that changes from now on may seem as old as this.
inline FileTime last_tick() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return file_time(now);
}

// No file that changes from now on seems older than this. Since Linux 6.13 all that changed earlier do;
// before, those of the same tick do not.
FileTime next_file_time();

// No file that has changed before now seems newer than this.
inline FileTime precise_now() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  return file_time(now);
}

}  // namespace sbx
