#pragma once

#include <string_view>

#include "policy/risk/call.hpp"

// The patterns of [commands] and [[risk.rule]]: a program and words, which may be quoted or hold wildcards.
namespace sbx::judging {

// By the program's base name, and the words in any order and any known spelling.
bool matches_loosely(std::string_view pattern, const Call& call);

// How many of the call's words PATTERN spells out as their prefix; 0 if it does not, or for a look-alike.
std::size_t matched_prefix(std::string_view pattern, const Call& call);

// Whether PATTERN is "*".
bool matches_everything(std::string_view pattern);

}  // namespace sbx::judging
