#pragma once

#include "backends/common/mount_plan.hpp"
#include "backends/wrapped/expectation.hpp"

namespace sbx::firejail {

// Firejail starts from the host's tree and takes away. Below a few directories it can do the reverse, and
// show only what is on a whitelist.
struct ViewOptions {
  Strings options;
  std::vector<Expectation> expected;  // beyond those of the rules
};

// Throws for a path that firejail cannot be given.
ViewOptions options_for(const FileView& files, const std::vector<MountStep>& plan);

}  // namespace sbx::firejail
