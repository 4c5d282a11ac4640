#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Git's configuration format, read without running git: git would obey the very files that are in doubt.
namespace sbx::git {

struct ConfigEntry {
  std::string section;  // in lower case, like the name
  std::optional<std::string> subsection;
  std::string name;
  std::optional<std::string> value;  // absent for a bare name, which means true

  bool is(std::string_view in_section, std::string_view named) const {
    return section == in_section && name == named;
  }
  bool is_include() const { return (is("include", "path") || is("includeif", "path")) && value; }
  // "remote.origin.url"
  std::string key() const;
  bool operator==(const ConfigEntry&) const = default;
};

using Config = std::vector<ConfigEntry>;

// Where an entry and its section's header stand in the text.
struct ConfigSpan {
  std::size_t header_begin = 0, header_end = 0, begin = 0, end = 0;
};

// Stops at the first line that git would reject. SPANS gets one for each entry.
Config parse_config(std::string_view text, std::vector<ConfigSpan>* spans = nullptr);
std::string format_config(const Config& config);
// Empty where the file cannot be read.
Config read_config(const std::string& path);

// A path as a setting spells it, made absolute: "~/" is HOME, and a relative one starts at BASE.
std::string setting_path(std::string_view value, const std::string& home, std::string_view base);

}  // namespace sbx::git
