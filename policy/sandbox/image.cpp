#include "policy/sandbox/image.hpp"

#include "policy/sandbox/environment.hpp"
#include "policy/tools/system.hpp"

namespace sbx {

ImageSpec image_for(const SandboxSpec& spec, const Policy& policy, ViewBuilder view) {
  ImageSpec image{.name = policy.sandbox.image.value, .may_pull = policy.sandbox.pull.value};
  for (const std::string_view directory : known::system_directories) view.withdraw_offers_within(directory);
  Strings said_already;
  image.files = view.build(said_already);
  for (const auto& [name, value] : spec.environment) {
    if (is_asked_for(name, policy)) image.named_variables.push_back(name);
  }
  return image;
}

}  // namespace sbx
