#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/config/load.hpp"
#include "policy/config/paths.hpp"
#include "policy/config/statements.hpp"

// Where layers come from: files and flags.
namespace sbx::config {

struct FileLayer {
  PolicyFile file;
  Statements statements;
};

// Nothing where the file is not there, unless the caller named it. A file that is there must be usable:
// to pass over it would drop its restrictions.
std::optional<FileLayer> read_layer(Layer layer, const std::string& path, const Context& context);

Statements read_flags(const PolicyRequest& request, const Context& context);

}  // namespace sbx::config
