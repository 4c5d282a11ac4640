#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/text.hpp"
#include "policy/shell/syntax.hpp"

namespace sbx::shell {

inline constexpr std::size_t max_script_bytes = std::size_t{1} << 20;
inline constexpr int max_nesting = 200;

struct ParseError {
  enum class Kind { syntax, too_large, too_deep };

  Kind kind = Kind::syntax;
  std::size_t offset = 0;
  // Both count from 1; the column is in bytes.
  std::size_t line = 1;
  std::size_t column = 1;
  // Printable, such as "unexpected `fi`".
  std::string reason;
};

struct Script {
  // After an error, the complete commands before it. Bash reads backquotes and here-documents only when it
  // expands them, and goes on after an error in one, so then the commands after it are here too.
  List commands;
  std::optional<ParseError> error;
};

// Runs and expands nothing, and reports bad input in the result, never by throwing.
Script parse(std::string_view source);

// The word without its quotes, if it holds nothing but text and tildes. Globs and braces stay as written.
std::optional<std::string> literal_text(const Word& word);

// The literal name of every simple command, in the order written. Wrappers are not opened.
Strings programs_in(const Script& script);
Strings programs_in(std::string_view source);

}  // namespace sbx::shell
