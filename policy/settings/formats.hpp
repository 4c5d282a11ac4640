#pragma once

#include <functional>
#include <optional>

#include "core/base/text.hpp"

namespace sbx {

// KEYS lead from the top of the file to VALUE. Gives the value to keep in its place, or nothing to drop it.
using EditSetting = std::function<std::optional<std::string>(const Strings& keys, std::string_view value)>;

// Reads a tool's settings in the format that the file's NAME tells, and writes them anew, without comments
// and with each value as EDIT has it. What has lost all its values goes too. Nothing if TEXT cannot be
// understood.
std::optional<std::string> rewrite_settings(std::string_view name, std::string_view text,
                                            const EditSetting& edit);

// The same for two of those formats.
std::optional<std::string> rewrite_yaml(std::string_view text, const EditSetting& edit);
std::optional<std::string> rewrite_xml(std::string_view text, const EditSetting& edit);

}  // namespace sbx
