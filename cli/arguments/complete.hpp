#pragma once

#include <functional>
#include <span>

#include "cli/arguments/command.hpp"

namespace sbx {

// The values that a placeholder such as "BACKEND" stands for.
using ValueSource = std::function<Strings(std::string_view placeholder)>;

// What the completion scripts read for the last of WORDS. The first line is "words", with a candidate on
// each further line (and, after a tab, its help); "files"; "directories"; or "command N", where the words
// after the first N are another program's command line.
std::string complete(std::span<const Command* const> commands, const Strings& words,
                     const ValueSource& values);

}  // namespace sbx
