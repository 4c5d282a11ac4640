#include "core/sys/program.hpp"

#include <unistd.h>

#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

bool is_executable_file(const std::string& path) {
  const auto status = status_of(path);
  return status && S_ISREG(status->st_mode) && ::access(path.c_str(), X_OK) == 0;
}

}  // namespace

std::vector<char*> pointers_to(Strings& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::string search_path_of(const Environment& environment) {
  const auto variable = environment.find("PATH");
  return variable != environment.end() ? variable->second : "/bin:/usr/bin";
}

std::optional<std::string> find_program(const std::string& name, std::string_view search_path,
                                        const std::string& directory) {
  for (const std::string_view entry :
       mentions(name, "/") ? std::vector<std::string_view>{""} : split(search_path, ':')) {
    const std::string relative = entry.empty() ? name : join_path(entry, name);
    const std::string path = relative.starts_with('/') || (directory == "." && mentions(relative, "/"))
                                 ? relative
                                 : join_path(directory, relative);
    if (is_executable_file(path)) return path;
  }
  return std::nullopt;
}

}  // namespace sbx
