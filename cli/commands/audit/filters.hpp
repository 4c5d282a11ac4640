#pragma once

#include <string>
#include <vector>

#include "cli/arguments/command.hpp"
#include "core/audit/log_reader.hpp"
#include "core/sys/caller.hpp"

namespace sbx {

inline constexpr Option from_option{"from", "FILE", "read this export instead of the log"};

// A pipe will do, and - is stdin. Throws.
Fd open_operand(const std::string& path);
// The caller's own, unless there is --from.
LogReader log_named_by(const Arguments& arguments, const Caller& caller);

std::vector<Option> run_filter_options();
// Throws for wrong usage.
RunFilter run_filter_from(const Arguments& arguments, const Caller& caller);

// Its path, and then the one that the log has for it, if that differs.
Strings current_workspace(const Caller& caller);
// The id of the run that a RUN operand means, seen from the current directory. Throws if there is none.
std::string resolve_run(const LogReader& log, const std::string& reference, const Caller& caller);

}  // namespace sbx
