#pragma once

#include <string>
#include <string_view>

#include "core/sys/fd.hpp"

// Work in directories that a command has written, or is writing: nothing here follows a symbolic link.
namespace sbx {

// An O_PATH descriptor, which for a final link is the link's own. PATH is absolute or starts at DIRECTORY.
Fd open_without_links(int directory, const std::string& path);

// Each replaces what stands in the way at PATH below DIRECTORY, and makes the directories that lead
// there. They throw if they cannot.
Fd place_directory(int directory, std::string_view path);
// Keeps a regular file that is there.
Fd place_empty_file(int directory, std::string_view path);
void place_file(int directory, std::string_view path, std::string_view content);
void place_link(int directory, std::string_view path, const std::string& target);

}  // namespace sbx
