#pragma once

#include <span>
#include <string_view>

namespace sbx::net {

// The hosts that one registry or forge needs, under a name such as "@npm".
struct HostSet {
  std::string_view name;
  std::string_view patterns;  // apart by spaces
};

std::span<const HostSet> host_sets();
const HostSet* find_host_set(std::string_view name);

}  // namespace sbx::net
