#pragma once

#include "policy/risk/budget.hpp"
#include "policy/risk/word.hpp"

namespace sbx::judging {

// Expands the lists and ranges whose punctuation is marked Piece::brace. Of a long range only the ends are
// kept, and past a few hundred words an unknown one stands for the rest.
Words expand_braces(const Word& word, Budget& budget);

}  // namespace sbx::judging
