#pragma once

#include <optional>
#include <string>

#include "core/audit/database.hpp"
#include "core/model/policy.hpp"
#include "core/sys/caller.hpp"

namespace sbx {

// Whether the log is beyond audit.max_size, or a tenth beyond audit.max_age: a prune reads all of it, and so
// must not follow every run.
bool is_prune_due(Database& database, const AuditPolicy& policy);

// Prunes by those two, in a child process, which is waited for if the log is small. The log must not be open.
// Throws nothing.
void prune_unasked(const AuditPolicy& policy, const Caller& caller);

// Why the last of those has left the log beyond its limits, if it has.
std::optional<std::string> retention_fault(const std::string& directory);

}  // namespace sbx
