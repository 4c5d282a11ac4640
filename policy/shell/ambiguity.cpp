#include "policy/shell/ambiguity.hpp"

#include "core/base/text.hpp"

namespace sbx::shell {

bool brackets_balance(std::string_view expression, char opener, char closer) {
  std::size_t open = 0;
  char quote = '\0';
  for (std::size_t i = 0; i < expression.size(); ++i) {
    const char c = expression[i];
    if (c == '\\' && quote != '\'') {
      ++i;
    } else if (quote != '\0') {
      if (c == quote) quote = '\0';
    } else if (c == '\'' || c == '"') {
      quote = c;
    } else if (c == opener) {
      ++open;
    } else if (c == closer && open-- == 0) {
      return false;
    }
  }
  return open == 0;
}

bool spells_substitution(const Word& word, bool counts_backquotes) {
  char previous = '\0';
  for (const Part& part : word.parts) {
    if (part.kind != Part::Kind::literal) {
      previous = '\0';
      continue;
    }
    for (const char c : part.text) {
      if ((c == '(' && previous == '$') || (c == '`' && counts_backquotes)) return true;
      if (c != '\\') previous = c;
    }
  }
  return false;
}

bool has_backquote_and_escaped_quote(std::string_view text) {
  const std::size_t first = text.find('`');
  return first != std::string_view::npos && mentions(text.substr(first, text.rfind('`') - first), "\\\"");
}

}  // namespace sbx::shell
