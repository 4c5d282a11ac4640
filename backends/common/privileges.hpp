#pragma once

#include <optional>

#include "core/model/sandbox_spec.hpp"

namespace sbx {

// New files will belong to USER, while this process keeps root's power over all files.
void create_files_as(const Identity& user);

// Becomes USER, if there is one, and gives up all capabilities and every way to regain them.
void drop_privileges(const std::optional<Identity>& user);

}  // namespace sbx
