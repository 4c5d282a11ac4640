#pragma once

#include <optional>
#include <string>

#include "core/base/text.hpp"
#include "core/model/trusted_programs.hpp"
#include "core/sys/fd.hpp"

// Programs that set a sandbox up for sbx. They run unconfined.
namespace sbx {

// A descriptor that stays open across exec, from which CONTENT can be read.
int inheritable_file(std::string_view content);

// Collects what a helper prints, which is not the command's output.
class HelperOutput {
 public:
  // VARIABLES are "NAME=VALUE", and all that the helper gets.
  explicit HelperOutput(Strings variables = {});
  int fd() const { return file_.get(); }
  // Runs ARGV in place of this process, with no input.
  [[noreturn]] void exec(Strings argv) const;
  // Runs it in a child, with no signal blocked and no descriptor but those KEPT.
  pid_t start(const Strings& argv, const std::vector<int>& kept = {}) const;
  // Whether ARGV, run in a child, succeeds within half a minute.
  bool succeeds(const Strings& argv) const;
  // What the helper said last, or else how it ended.
  std::string complaint(const std::string& program, int wait_status) const;

 private:
  Strings variables_;
  Fd file_;
};

}  // namespace sbx
