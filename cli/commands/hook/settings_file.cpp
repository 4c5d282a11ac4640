#include "cli/commands/hook/settings_file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands/hook/payload.hpp"
#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "core/sys/resolve.hpp"

namespace sbx {

std::string read_settings_text(const std::string& path) {
  std::optional<std::string> text = read_file(path, 64 << 20);
  if (!text && errno != ENOENT && errno != ENOTDIR)
    throw system_error("read " + path, errno, "check what it is, and its permissions");
  return text.value_or("");
}

Json parse_settings(const std::string& text, const std::string& path, bool takes_comments) {
  if (trim(text).empty()) return Json::object();
  Json settings = parse_agents_json(text, takes_comments);
  if (settings.is_object()) return settings;
  if (parse_agents_json(text, true).is_object())
    throw Error(cat(path, " has comments, which an edit would lose, so it is left as it is"),
                "take them out, and try again");
  throw Error(cat(path, " is not a valid JSON object, so it is left as it is"), "mend it, and try again");
}

std::string settings_as_text(const Json& settings, const std::string& old_text) {
  const std::size_t line = old_text.find('\n') + 1, start = old_text.find_first_not_of(" \t", line);
  if (line == 0 || start == line || start == std::string::npos) return settings.dump(2) + '\n';
  return settings.dump(static_cast<int>(start - line), old_text[line]) + '\n';
}

bool apply_settings_edit(const SettingsEdit& edit) {
  if (!edit.text) {
    if (::unlink(edit.path.c_str()) == 0) return true;
    if (errno == ENOENT) return false;
    throw system_error("remove " + edit.path, errno);
  }
  if (read_settings_text(edit.path) == *edit.text) return false;
  const std::string path = resolve(edit.path).path;
  const std::optional<struct stat> old = status_of(path);
  make_directories(std::string(parent_path(path)));
  replace_file(path, *edit.text);
  if (!old) return true;
  // Root may be at work in somebody's home.
  if ((::geteuid() == 0 && ::chown(path.c_str(), old->st_uid, old->st_gid) != 0) ||
      ::chmod(path.c_str(), old->st_mode & 0777) != 0)
    throw system_error("keep the permissions of " + path, errno);
  return true;
}

}  // namespace sbx
