#pragma once

#include <cstdint>
#include <span>

#include "cli/arguments/command.hpp"
#include "core/base/error.hpp"
#include "core/base/units.hpp"

namespace sbx {

struct Selection {
  const Command* command = nullptr;  // null if the words name none
  Strings rest;                      // the words after its name
};

Selection select_command(std::span<const Command* const> commands, const Strings& words);

// The command's own options, and --help.
std::vector<Option> options_of(const Command& command);

// Throws for wrong usage. With --help, operands are not checked.
Arguments parse_arguments(const Command& command, const Strings& words);

// The values of options. Each reader throws for wrong usage.

Error bad_value(std::string_view option, std::string_view value, const std::string& cure);

// "--risk high,critical" is the same as giving the option twice.
Strings choices_from(const Arguments& arguments, std::string_view option,
                     std::span<const std::string_view> known);
std::optional<std::int64_t> count_from(const Arguments& arguments, std::string_view option,
                                       const std::string& cure);
std::optional<Duration> duration_from(const Arguments& arguments, std::string_view option);

}  // namespace sbx
