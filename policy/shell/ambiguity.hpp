#pragma once

#include <string_view>

#include "policy/shell/syntax.hpp"

// Bash reads some text twice, by different rules, and can then run a command that the first reading does not
// show. These find such text, so that the parser can refuse it.
namespace sbx::shell {

// Bash finds the end of arithmetic by counting brackets outside quotes, whatever expansion they stand in.
bool brackets_balance(std::string_view expression, char opener, char closer);

// Whether WORD's plain text would be a command substitution if it were expanded once more.
bool spells_substitution(const Word& word, bool counts_backquotes);

// In "${a:-"`...`"}", bash takes \" for a quote or for text depending on the pass.
bool has_backquote_and_escaped_quote(std::string_view text);

}  // namespace sbx::shell
