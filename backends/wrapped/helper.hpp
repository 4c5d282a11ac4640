#pragma once

#include <optional>
#include <string>

#include "core/model/sandbox_spec.hpp"
#include "core/sys/fd.hpp"

// Programs that set a sandbox up for sbx. They run unconfined.
namespace sbx {

// On PATH or in the system's directories, but never where the command could have put it.
std::optional<std::string> find_helper(const std::string& name, const SandboxSpec& spec);

// A descriptor that stays open across exec, from which CONTENT can be read.
int inheritable_file(std::string_view content);

// Collects what a helper prints, which is not the command's output.
class HelperOutput {
 public:
  HelperOutput();
  // Runs ARGV in place of this process, with no environment and no input.
  [[noreturn]] void exec(Strings argv) const;
  // Whether ARGV, run to its end in a child, succeeds.
  bool succeeds(const Strings& argv) const;
  std::string last_line() const;

 private:
  Fd file_;
};

}  // namespace sbx
