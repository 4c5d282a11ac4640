#pragma once

#include <map>

#include "core/model/denial.hpp"
#include "core/model/events.hpp"
#include "core/model/sandbox_spec.hpp"

namespace sbx {

// Finds the renames of the host's directories, which an overlay refuses with EXDEV.
class RenameWatch {
 public:
  explicit RenameWatch(const SandboxSpec& spec) : spec_(spec) {}

  void observe(const FileAccess& access);
  std::vector<Denial> denials() const;

 private:
  void note_rename(const FileAccess& from, const FileAccess& to);

  const SandboxSpec& spec_;
  FileAccess removal_;
  std::map<std::string, std::string> refused_;  // each directory, and the program that tried
};

}  // namespace sbx
