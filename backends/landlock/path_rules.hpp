#pragma once

#include "backends/common/ruleset.hpp"
#include "core/model/sandbox_spec.hpp"

namespace sbx::landlock {

// The writable directory above RULE, or null. Landlock only adds rights, so RULE takes none away there.
const PathRule* writable_above(const FileView& files, const PathRule& rule);

// Grants the host's paths that FILES shows, less those in WITHHELD, and the devices that all programs need.
void allow_view(Ruleset& ruleset, const FileView& files, const Strings& withheld);

}  // namespace sbx::landlock
