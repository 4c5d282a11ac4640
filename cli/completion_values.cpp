#include "cli/completion_values.hpp"

#include "backends/registry.hpp"
#include "policy/config/profiles.hpp"

namespace sbx {

Strings completion_values(std::string_view placeholder) {
  Strings values;
  if (placeholder == "PROFILE")
    values.assign(std::begin(config::profile_names), std::end(config::profile_names));
  if (placeholder == "RUN") values.emplace_back("last");
  if (placeholder == "BACKEND") {
    values.emplace_back("auto");
    for (const Backend* backend : all_backends()) values.emplace_back(backend->name());
  }
  return values;
}

}  // namespace sbx
