#pragma once

#include <map>
#include <set>
#include <string>

#include "core/base/path.hpp"
#include "policy/risk/budget.hpp"
#include "policy/risk/call.hpp"

namespace sbx::judging {

// Stand-ins for output that cannot be known.
inline Word unknown_output() { return Word("$(...)", Piece::unknown); }
inline Word fetched_output() { return Word("$(...)", Piece::fetched); }
inline Word environment_output() { return Word("$(env)", Piece::unknown); }

// Whether DATA holds a list of the environment, or something made from one.
bool holds_environment(const Word& data);

// Follows data from the command that makes it to the one that uses it, through output and through files.
class Flow {
 public:
  explicit Flow(Budget& budget) : budget_(budget) {}

  // What the commands in ACTION print.
  template <typename Action>
  Word capture(const Action& action) {
    Word output;
    Word* const outer = sink_;
    sink_ = &output;
    action();
    sink_ = outer;
    return output;
  }
  void print(const Word& text);
  // What is printed next may as well not be.
  void doubt_output();

  // Notes what CALL, which starts no other command, prints and saves.
  void follow(const Call& call);

  void save(const Word& file, const Word& content, const Context& context, const Surroundings& around);
  // All that the script may have put into FILE; null if nothing.
  const Word* content_of(const Word& file, const Context& context, const Surroundings& around) const;

  void note_written(const Word& file, const Context& context, const Surroundings& around);
  // Whether all at FILE is the script's own making: it has written there, and nothing is there yet.
  bool has_made(const Word& file, const Context& context, const Surroundings& around) const;

 private:
  bool handles_fetched_data(const Call& call) const;
  void follow_files(const Call& call, bool fetched);

  Budget& budget_;
  Word* sink_ = nullptr;
  std::map<std::string, Word> files_;
  std::set<std::string, TreeOrder> written_;
};

}  // namespace sbx::judging
