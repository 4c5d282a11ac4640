#pragma once

#include "core/base/text.hpp"
#include "core/changes/box/tree.hpp"

// Files of items that each end in a zero byte, since a path may hold any other. No item is empty.
namespace sbx::box {

// Empty if the file cannot be read.
Strings read_list(const std::string& file);
// Throws.
void write_list(const std::string& file, const Strings& items);

// What the host had at a path when the box's version of it parted from that.
struct Base {
  Node host;
  std::string digest;             // of the host's content, so that a mere touch there is no conflict
  bool is_unknown = false;        // the host changed it while the command ran
  FileTime box_unchanged_at = 0;  // while the box's version has this ctime, it is the same as that
};

using Baseline = std::map<std::string, Base, TreeOrder>;

// A record for each path, "MODE INODE SIZE CTIME UNKNOWN UNCHANGED_AT DIGEST PATH", ends in a zero byte.
Baseline read_baseline(const std::string& file);
void write_baseline(const std::string& file, const Baseline& baseline);

}  // namespace sbx::box
