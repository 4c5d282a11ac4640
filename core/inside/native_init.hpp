#pragma once

#include "core/inside/init.hpp"

namespace sbx::native {

// What init does under the native backend, in new user, mount, pid and IPC namespaces.
from_init::Finished run_native_init(Init& init, const NativePrelude& prelude);

// Where the command's copies of git's configs lie inside.
inline constexpr std::string_view git_copies_directory = "/.sbx/git";
inline std::string git_copy_path(std::size_t index) { return cat(git_copies_directory, "/config-", index); }

}  // namespace sbx::native
