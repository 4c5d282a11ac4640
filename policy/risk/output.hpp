#pragma once

#include "policy/risk/call.hpp"

namespace sbx::judging {

// What CALL prints, as far as its words and its input tell.
Word output_of(const Call& call);

// What printf prints, given its format and its arguments.
Word formatted(std::span<const Word> words);

}  // namespace sbx::judging
