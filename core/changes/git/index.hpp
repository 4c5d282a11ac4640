#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sbx::git {

// Git's index, in versions 2 to 4 of gitformat-index(5).

struct IndexEntry {
  std::string stat_data;  // ten numbers of 4 bytes
  std::string hash;
  std::uint16_t flags = 0, extended_flags = 0;
  std::string path;

  // Whether git would take FILE for unchanged.
  bool describes(const struct stat& file) const;
  bool skips_work_tree() const;
  // Git then neither reports the file as changed, nor agrees to replace it.
  void set_aside();
  void take_back();
};

struct Index {
  std::uint32_t version = 2;
  std::size_t hash_size = 20;
  std::vector<IndexEntry> entries;
  std::string extensions;  // less those that hold offsets
};

// Nothing for one that is malformed, or split over two files.
std::optional<Index> parse_index(std::string_view bytes, std::size_t hash_size);
// What an index stages, as bytes to compare: git rewrites one whenever the times of its files have changed.
// What is no index stands for itself.
std::string staged_in(std::string_view bytes);
std::string format_index(const Index& index);

}  // namespace sbx::git
