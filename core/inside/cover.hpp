#pragma once

#include "core/model/launch.hpp"

namespace sbx {

// A mount on a file is lost when the host replaces that file, and a new file has none. This lays STEP in a
// running sandbox's mount namespace, from a short-lived child: init cannot, under a helper.
Cover cover_path(const Fd& mount_namespace, const MountStep& step, const std::optional<Identity>& run_as);

}  // namespace sbx
