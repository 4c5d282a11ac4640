#include "backends/landlock/linked_home.hpp"

#include <fcntl.h>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/sys/beneath.hpp"

namespace sbx::landlock {

std::vector<Furnishing> plan_furniture(const SandboxSpec& spec) {
  const FileView& files = spec.files;
  std::vector<Furnishing> all;
  const auto add = [&](const std::string& path, bool is_link, const std::string& content) {
    if (is_below(path, spec.home.path))
      all.push_back({std::string(relative_to(path, spec.home.path)), is_link, content});
  };
  for (const StandInFile& file : files.stand_ins) add(file.path, false, file.content);
  for (const PathRule& rule : files.rules) {
    if (files.shows(rule.path) && !files.shows(parent_path(rule.path))) add(rule.path, true, rule.path);
  }
  for (const Link& link : files.links) add(link.path, true, link.path);
  std::ranges::stable_sort(all, TreeOrder(), &Furnishing::name);

  std::vector<Furnishing> furniture;
  for (Furnishing& one : all) {
    if (furniture.empty() || !is_within(one.name, furniture.back().name)) furniture.push_back(std::move(one));
  }
  return furniture;
}

void furnish(const std::string& home, const std::vector<Furnishing>& furniture) {
  const Fd directory = open_without_links(AT_FDCWD, home);
  if (!directory) throw system_error(cat("open the private home ", home), errno, "remove it");
  for (const Furnishing& one : furniture) {
    one.is_link ? place_link(directory.get(), one.name, one.content)
                : place_file(directory.get(), one.name, one.content);
  }
}

void move_home(Environment& environment, const SandboxSpec& spec, const std::string& home) {
  const std::string spelled = environment["HOME"];
  for (auto& [name, value] : environment) {
    if (mentions(value, ":") || !value.starts_with('/') || !is_within(value, spelled)) continue;
    const std::string name_in_home(relative_to(value, spelled));
    if (!spec.files.shows(join_path(spec.home.path, name_in_home))) value = join_path(home, name_in_home);
  }
}

}  // namespace sbx::landlock
