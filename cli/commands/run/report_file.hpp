#pragma once

#include <string>

#include "core/sys/fd.hpp"

namespace sbx {

// The file that --report names. It is opened before the command starts, so that the command cannot lead
// the record elsewhere, and is put back if the command has replaced it.
class ReportFile {
 public:
  // Throws if PATH cannot be written, or leads out of WORKSPACE by a link in it.
  ReportFile(const std::string& path, const std::string& workspace);

  // Throws if it cannot.
  void write(const std::string& record);

 private:
  std::string path_;
  Fd file_;
  std::string real_path_;  // empty for a pipe, terminal or one of sbx's own streams
};

}  // namespace sbx
