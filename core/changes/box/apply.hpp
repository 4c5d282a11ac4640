#pragma once

#include "core/changes/box/box.hpp"
#include "core/changes/git/carry_over.hpp"

namespace sbx::box {

// What no box may change on the host.
class Guard {
 public:
  // FILES is the view that the policy gives now.
  Guard(const Box& box, FileView files) : files_(std::move(files)), from_runs_(box.guarded()) {}

  bool forbids(const std::string& path) const;
  bool hides(const std::string& path) const;
  // Whether only plain settings can be changed there.
  bool is_git_config(const std::string& path) const;
  // All of the repository itself, but for its hooks and config.
  bool is_gits_book_keeping(const std::string& path) const;
  const FileView& files() const { return files_; }

 private:
  FileView files_;
  Strings from_runs_;
};

struct ApplyRequest {
  Strings paths;  // absolute; none is all
  bool overrides_conflicts = false;
  std::function<void(const FileWrite&)> observer;  // as a Tree's
};

struct ApplyReport {
  Strings applied;                                           // absolute paths
  std::vector<std::pair<std::string, std::string>> refused;  // and why
  std::vector<std::pair<std::string, git::Merge>> git_configs;
  bool force_would_help = false;
};

// Each step leaves the host's file either as it was or as the box has it, and the box keeps all that is not
// yet applied. So an apply that was cut short is finished by the next.
ApplyReport apply(Box& box, const Guard& guard, const ApplyRequest& request);

}  // namespace sbx::box
