#pragma once

#include <string>
#include <vector>

#include "core/model/policy.hpp"
#include "core/sys/caller.hpp"

namespace sbx {

// One value from the command line, as text: {"limits.timeout", "90s", "--timeout"}. For a list it adds
// an entry, and for a table the key ends in the entry's name: {"env.set.CC", "clang", "--env"}.
struct FlagSetting {
  std::string key;
  std::string value;
  std::string flag;
  // A command's own default, which gives way to every file, flag and ceiling.
  bool is_default = false;
};

struct PolicyRequest {
  std::string file;     // --policy, absolute; $SBX_POLICY serves where it is empty
  std::string profile;  // --profile
  std::vector<FlagSetting> flags;
};

// Reads and resolves all layers. Relative paths start at the workspace in files, and at the place's
// directory in flags. Throws for anything that is wrong in them, or beyond the system's ceiling.
Policy load_policy(const PolicyRequest& request, const Caller& caller, const Place& place);

// Where the system's file wants records to go, even those of an attempt whose own policy is broken.
AuditPolicy system_audit_policy(const Caller& caller);

// Where the audit log is: only the system's file is read, so a broken policy elsewhere hides no log.
std::string audit_directory(const Caller& caller);

}  // namespace sbx
