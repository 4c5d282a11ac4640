#pragma once

#include <vector>

#include "core/model/sandbox_spec.hpp"

// Without mounts the private home lies at another path, and shows the real one's files through links.
namespace sbx::landlock {

struct Furnishing {
  std::string name;  // relative to the home
  bool is_link = true;
  std::string content;  // a link's target, or a file's bytes
};

std::vector<Furnishing> plan_furniture(const SandboxSpec& spec);
void furnish(const std::string& home, const std::vector<Furnishing>& furniture);

// Points HOME, and variables that name hidden places in the real home, at the private one.
void move_home(Environment& environment, const SandboxSpec& spec, const std::string& home);

}  // namespace sbx::landlock
