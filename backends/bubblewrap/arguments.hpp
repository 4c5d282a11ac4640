#pragma once

#include <functional>

#include "backends/common/mount_plan.hpp"

namespace sbx::bubblewrap {

Strings namespace_arguments(bool private_network);

// DESCRIPTOR_WITH gives the number of a descriptor from which bwrap can read some content.
Strings mount_arguments(const std::vector<MountStep>& plan,
                        const std::function<int(std::string_view)>& descriptor_with);

}  // namespace sbx::bubblewrap
