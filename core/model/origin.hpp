#pragma once

#include <string>
#include <tuple>

#include "core/base/text.hpp"

namespace sbx {

// In the order in which they apply.
enum class Layer { built_in, profile, user_file, workspace_file, named_file, flag, system_file };

// Where a value of the policy came from.
struct Origin {
  Layer layer = Layer::built_in;
  std::string source;  // a profile's name, a file's path, or a flag such as "--deny"
  int line = 0;
  std::string written;  // a path or a set of hosts, before it became one or more patterns

  auto fields() { return std::tie(layer, source, line, written); }

  // What was asked for must be enforced or refused; anything else may become a gap.
  bool is_request() const {
    return layer > Layer::profile || (layer == Layer::profile && source == "untrusted");
  }

  std::string describe() const {
    if (layer == Layer::built_in) return "default";
    if (layer == Layer::profile) return cat("profile ", source);
    return line > 0 ? cat(source, ':', line) : source;
  }
};

template <typename Value>
struct Setting {
  Value value{};
  Origin origin{};

  auto fields() { return std::tie(value, origin); }
};

}  // namespace sbx
