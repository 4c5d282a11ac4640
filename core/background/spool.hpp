#pragma once

#include <string>

#include "core/base/units.hpp"
#include "core/sys/fd.hpp"

// A background run's output on disk: the newest 8 to 16 MB, in files named output.OFFSET for where each
// begins.
namespace sbx {

class SpoolWriter {
 public:
  explicit SpoolWriter(std::string directory) : directory_(std::move(directory)) {}
  // What cannot be written counts as dropped, so that a full disk does not stop the command.
  void append(std::string_view bytes);

 private:
  std::string directory_;
  Fd file_;
  Bytes start_ = 0, end_ = 0;
  std::string older_;
};

struct SpoolPiece {
  std::string bytes;
  Bytes offset = 0;  // beyond what was asked for, if that has been dropped

  Bytes end() const { return offset + bytes.size(); }
};

// Up to a megabyte. Empty if there is no more for now.
SpoolPiece read_spool(const std::string& directory, Bytes offset);

}  // namespace sbx
