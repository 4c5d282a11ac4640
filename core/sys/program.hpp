#pragma once

#include <optional>
#include <string>

#include "core/base/text.hpp"
#include "core/sys/caller.hpp"

namespace sbx {

// $PATH, or the system's default where it is unset.
std::string search_path_of(const Environment& environment);

// The executable file that NAME means, as a shell started in DIRECTORY would find it.
std::optional<std::string> find_program(const std::string& name, std::string_view search_path,
                                        const std::string& directory);

// A list for exec, which lasts as long as WORDS.
std::vector<char*> pointers_to(Strings& words);

}  // namespace sbx
