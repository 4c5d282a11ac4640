#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/policy.hpp"
#include "core/sys/caller.hpp"
#include "policy/config/load.hpp"
#include "policy/config/paths.hpp"
#include "policy/config/statements.hpp"

// Where layers come from: files and flags.
namespace sbx::config {

struct FileLayer {
  PolicyFile file;
  Statements statements;
  bool trust_is_ignored = false;
};

// Where that layer's file is looked for. Empty if nowhere.
std::string layer_path(Layer layer, const PolicyRequest& request, const Context& context);

// Whether there is no file to read. One that the caller named is never absent.
bool is_absent(Layer layer, const std::string& path, const Caller& caller);

// Nothing where the file is not there, unless the caller named it. A file that is there must be usable:
// to pass over it would drop its restrictions.
std::optional<FileLayer> read_layer(Layer layer, const std::string& path, const Context& context);

Statements read_flags(const PolicyRequest& request, const Context& context);
Statements read_defaults(const PolicyRequest& request, const Context& context);

}  // namespace sbx::config

// Trust is in one content at one path. Each record is a file of one line, "DIGEST  PATH", in the state
// directory's trust/.
namespace sbx {

bool is_trusted(const Caller& caller, const PolicyFile& file);
// Replaces any earlier record for the path. Throws.
void record_trust(const Caller& caller, const PolicyFile& file);
// False if there was no record. Throws.
bool drop_trust(const Caller& caller, const std::string& path);

}  // namespace sbx
