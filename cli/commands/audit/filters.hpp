#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/arguments/command.hpp"
#include "core/audit/log_reader.hpp"
#include "core/model/caller.hpp"

namespace sbx {

Error bad_value(std::string_view option, std::string_view value, const std::string& cure);
// These throw for wrong usage. "--risk high,critical" is the same as giving the option twice.
Strings choices_from(const Arguments& arguments, std::string_view option,
                     std::span<const std::string_view> known);
std::optional<std::int64_t> count_from(const Arguments& arguments, std::string_view option,
                                       const std::string& cure);

std::optional<Duration> duration_from(const Arguments& arguments, std::string_view option);

std::vector<Option> run_filter_options();
// Throws for wrong usage.
RunFilter run_filter_from(const Arguments& arguments, const Caller& caller);

// The id of the run that a RUN operand means, seen from the current directory. Throws if there is none.
std::string resolve_run(const LogReader& log, const std::string& reference, const Caller& caller);

}  // namespace sbx
