#pragma once

#include "core/model/caller.hpp"
#include "core/model/policy.hpp"

// Trust is in one content at one path. Each record is a file of one line, "DIGEST  PATH", in the state
// directory's trust/.
namespace sbx {

bool is_trusted(const Caller& caller, const PolicyFile& file);
// Replaces any earlier record for the path. Throws.
void record_trust(const Caller& caller, const PolicyFile& file);
// False if there was no record. Throws.
bool drop_trust(const Caller& caller, const std::string& path);

}  // namespace sbx
