#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "core/model/policy.hpp"
#include "policy/risk/budget.hpp"
#include "policy/risk/word.hpp"

namespace sbx::judging {

// All that something may be at one point of a script. Never empty. An array's elements have gaps between.
using Values = std::vector<Word>;

Word unknown_value(std::string_view name);
// Past a few dozen, an unknown value stands for the rest. Returns whether VALUES grew.
bool add_values(Values& values, const Values& more);

// The rest of a shell's state is kept as variables too, under names that no script can use.
namespace state {
inline constexpr std::string_view directory = ".";
inline constexpr std::string_view pushed_directory = "^";
inline constexpr std::string_view arguments = "@";
inline constexpr std::string_view hijacked = "!!";  // set once a name may no longer mean its program
inline constexpr std::string_view function_prefix = "(";
inline constexpr std::string_view alias_prefix = "=";
inline constexpr std::string_view integer_prefix = "%";
}  // namespace state

// The variables of a shell. Changes are journalled, so that a branch costs only as much as it changes.
class Scope {
 public:
  using Changes = std::map<std::string, Values, std::less<>>;
  struct Mark {
    std::size_t journal = 0;
    std::size_t doubted = 0;
    std::size_t recalled = 0;
  };

  Scope(const EnvPolicy& env, Budget& budget) : env_(env), budget_(budget) {}

  bool has(std::string_view name) const;
  Values get(std::string_view name) const;
  void set(std::string_view name, Values values);
  // As the script does it: the values are remembered, and PATH or its like hijacks what follows.
  void assign(std::string_view name, Values values);
  // Whether an expansion may bring out a value, which may be a secret.
  bool holds_values() const { return has_assigned_ || !env_.set.empty(); }
  void hijack() { set(state::hijacked, {Word()}); }

  // Code that is not read may have changed any variable.
  void doubt() { doubted_ = ++clock_; }
  // For code that may run at any time: each variable has all the values that it was ever given.
  void recall() { recalled_ = ++clock_; }

  Mark mark() const { return {journal_.size(), doubted_, recalled_}; }
  // Ends a subshell.
  void restore(const Mark& mark);
  // Ends a branch: undoes its changes and returns them. If it may have been LEFT_EARLY, at any stage.
  Changes take_changes(const Mark& mark, bool left_early = false);
  // One of BRANCHES was taken. Returns the names that may now be something that they could not be before.
  std::vector<std::string> merge(std::span<const Changes> branches);

 private:
  struct Binding {
    Values values;  // none where it is not set
    std::size_t time = 0;
  };
  struct Variable {
    Binding now;
    Values ever;
  };
  using Variables = std::map<std::string, Variable, std::less<>>;
  struct Undo {
    Variables::iterator variable;
    Binding before;
  };

  Values inherited(std::string_view name) const;
  Values customary(std::string_view name) const;
  void undo_to(std::size_t length);

  const EnvPolicy& env_;
  Budget& budget_;
  Variables variables_;
  std::vector<Undo> journal_;
  bool has_assigned_ = false;
  std::size_t clock_ = 0;
  std::size_t doubted_ = 0;
  std::size_t recalled_ = 0;
};

}  // namespace sbx::judging
