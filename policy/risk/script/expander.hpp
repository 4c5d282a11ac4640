#pragma once

#include <functional>

#include "policy/risk/script/scope.hpp"
#include "policy/shell/syntax.hpp"

namespace sbx::judging {

// Expands words as bash would, as far as the script itself tells their values.
class Expander {
 public:
  // Judges the commands in a command or process substitution, and returns what it stands for.
  using Substitute = std::function<Word(const shell::Part&)>;

  // Judges quoted text that bash expands once more.
  using Evaluate = std::function<void(const Word&)>;

  Expander(Scope& scope, Budget& budget, Substitute substitute, Evaluate evaluate)
      : scope_(scope), budget_(budget), substitute_(std::move(substitute)), evaluate_(std::move(evaluate)) {}

  // Each argv that WORDS may become. In a DECLARATION, such as export, NAME=VALUE is not split.
  std::vector<Words> fields(std::span<const shell::Word> words, bool declaration = false);
  // Without splitting, braces or wildcards, as in an assignment.
  Values values(const shell::Word& word) { return expand(word, false); }
  // Evaluates WORD as arithmetic, which may assign.
  void calculate(const shell::Word& word);
  void calculate(const Word& expression);
  // Bash expands the subscripts in arithmetic, in the variables that it names, and in a variable's NAME.
  void search_arithmetic(const Word& expression);
  void search_name(const Word& name) { search_arithmetic(name.slice(name.text().find('['))); }

  // TEXT as the source of a script. What is not literal in it is swapped for a token that survives any
  // quoting, and that becomes the same piece again when the script's words are expanded.
  std::string embed(const Word& text);

  // How deep inside a word the expansion stands.
  int depth() const { return depth_; }

 private:
  Values expand(const shell::Word& word, bool splitting);
  Values expand(const shell::Part& part, bool splitting);
  Word literal(std::string_view text, bool live) const;
  Word split(const Word& value) const;
  Words fields_of(Word word, bool keeps_empty);
  Values parameter(const shell::Part& part, bool splitting);
  Values elements(const shell::Part& part);
  Values with_default(const shell::Part& part, const Values& values, bool splitting);

  Scope& scope_;
  Budget& budget_;
  Substitute substitute_;
  Evaluate evaluate_;
  Words embedded_;
  int depth_ = 0;
};

// Whether TEXT, if it were expanded once more, would run a command.
bool holds_substitution(const Word& text);

// An array's elements, and back.
Words elements_of(const Word& array);
Word array_of(std::span<const Word> elements);

}  // namespace sbx::judging
