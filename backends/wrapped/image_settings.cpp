#include "backends/wrapped/image_settings.hpp"

#include <unistd.h>

#include "core/sys/program.hpp"

namespace sbx {

void adopt_image_settings(Launch& launch, bool runs_script) {
  Environment images;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::string name(variable.substr(0, variable.find('=')));
    // Docker adds the proxies of its client's configuration, passwords and all.
    if (name.size() + 1 < variable.size() && !to_lower(name).ends_with("_proxy"))
      images[name] = variable.substr(name.size() + 1);
  }
  if (const auto path = launch.environment.find("PATH"); path != launch.environment.end())
    path->second = replace_all(path->second, image_search_path, search_path_of(images));
  launch.environment.merge(images);
  if (runs_script)
    launch.argv[0] = find_program("bash", search_path_of(launch.environment), "/") ? "bash" : "sh";
}

}  // namespace sbx
