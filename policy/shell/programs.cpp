// The names of the simple commands in a script.
#include <algorithm>
#include <utility>

#include "policy/shell/parse.hpp"
#include "policy/shell/parser.hpp"

namespace sbx::shell {
namespace {

// After a pipe `time` is a program to bash, but it is listed as the keyword is: by what it times.
std::size_t name_position(const Command& command) {
  const std::vector<Word>& words = command.words;
  if (words.size() < 2 || !command.assignments.empty() || bare_text(words[0]) != "time") return 0;
  return bare_text(words[1]) == "-p" ? 2 : 1;
}

class ProgramFinder {
 public:
  Strings names_in(const List& list) {
    visit(list);
    std::stable_sort(found_.begin(), found_.end(),
                     [](const Found& a, const Found& b) { return a.offset < b.offset; });
    Strings names;
    names.reserve(found_.size());
    for (Found& found : found_) names.push_back(std::move(found.name));
    return names;
  }

 private:
  struct Found {
    std::size_t offset;
    std::string name;
  };

  template <typename Node>
  void visit(const std::vector<Node>& nodes) {
    for (const Node& node : nodes) visit(node);
  }

  void visit(const Pipeline& pipeline) { visit(pipeline.commands); }
  void visit(const Word& word) { visit(word.parts); }

  void visit(const Part& part) {
    if (part.index) visit(*part.index);
    visit(part.words);
    visit(part.commands);
  }

  void visit(const Assignment& assignment) {
    if (assignment.index) visit(*assignment.index);
    visit(assignment.value);
  }

  void visit(const Redirect& redirect) {
    visit(redirect.target);
    if (redirect.body) visit(*redirect.body);
  }

  void visit(const Clause& clause) {
    visit(clause.condition);
    visit(clause.patterns);
    visit(clause.body);
  }

  void visit(const Command& command) {
    const std::size_t position = name_position(command);
    if (command.kind == Command::Kind::simple && position < command.words.size()) {
      const Word& word = command.words[position];
      if (auto name = literal_text(word)) found_.push_back({word.range.begin, std::move(*name)});
    }
    visit(command.assignments);
    visit(command.words);
    visit(command.clauses);
    visit(command.body);
    visit(command.redirects);
  }

  std::vector<Found> found_;
};

}  // namespace

Strings programs_in(const Script& script) { return ProgramFinder().names_in(script.commands); }

Strings programs_in(std::string_view source) { return programs_in(parse(source)); }

}  // namespace sbx::shell
