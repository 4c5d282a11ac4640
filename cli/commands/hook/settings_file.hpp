#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "core/base/json.hpp"

namespace sbx {

// A file of an agent's, and what it is to hold.
struct SettingsEdit {
  std::string path;
  std::optional<std::string> text;  // nothing to remove it
};
using SettingsEdits = std::vector<SettingsEdit>;

// Empty if there is no such file. Throws if it cannot be read.
std::string read_settings_text(const std::string& path);

// Throws unless TEXT, the content of PATH, is blank or a JSON object. Comments would not survive an edit.
Json parse_settings(const std::string& text, const std::string& path, bool takes_comments);

// Indented as OLD_TEXT is.
std::string settings_as_text(const Json& settings, const std::string& old_text);

// Follows a link, keeps the mode, and leaves no half of a file. Gives whether anything has changed.
bool apply_settings_edit(const SettingsEdit& edit);

}  // namespace sbx
