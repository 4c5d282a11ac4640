#pragma once

#include <functional>

#include "backends/common/mount_plan.hpp"

namespace sbx::bubblewrap {

Strings namespace_arguments(bool private_network);

// Whether the bwrap at PROGRAM knows and allows --size.
bool can_size_tmpfs(const std::string& program);

// DESCRIPTOR_WITH gives the number of a descriptor from which bwrap can read some content.
Strings mount_arguments(const std::vector<MountStep>& plan, std::optional<Bytes> scratch_size,
                        const std::function<int(std::string_view)>& descriptor_with);

}  // namespace sbx::bubblewrap
