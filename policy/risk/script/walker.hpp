#pragma once

#include <list>
#include <set>

#include "core/model/verdict.hpp"
#include "policy/risk/flow.hpp"
#include "policy/risk/script/expander.hpp"
#include "policy/shell/parse.hpp"

namespace sbx::judging {

class Assessment;

// Where in the judged text the walk stands.
struct Site {
  TextRange range;
  std::string_view text;  // if not empty, findings show this and not the expanded words
};

// Goes through scripts in the order that bash would run them, down every branch, and hands each command
// and each redirection to the assessment with its words expanded.
class Walker {
 public:
  Walker(Assessment& assessment, const EnvPolicy& env, const Surroundings& around, Flow& flow,
         Budget& budget);

  // The script that is being judged, to which the ranges of the findings refer.
  Strings walk_outermost(std::string_view source, const Context& context);
  // A script that a command starts: its text, then $0 and its arguments.
  void walk_inner(const SimpleCommand& script, Shell shell);

 private:
  // A function, a trap or an alias: code that may run at any time.
  struct Deferred {
    const shell::List* body = nullptr;
    bool is_outermost = false;
    Values directories;
    Context context;
    Site site;
    bool is_judged = false;
  };
  struct Frame {
    const shell::List* body = nullptr;
    int branches = 0;  // how many were open when it was called
    int forks = 0;
    Scope::Changes hidden;  // by its local variables
  };

  // walker.cpp
  const shell::Script& parse(std::string_view source, bool is_all_known = true);
  void walk_shell(const shell::List& list, const Context& context, Values arguments);
  void walk_deferred(std::size_t first);
  void defer(const shell::List& body);
  void walk(const shell::List& list);
  void walk_chain(std::span<const shell::Pipeline> chain);
  void walk(const shell::Pipeline& pipeline);
  void walk(const shell::Command& command);
  void walk_compound(const shell::Command& command);
  void walk_if(const shell::Command& command);
  void walk_case(const shell::Command& command);
  void walk_loop(const shell::Command& command);
  Word substitute(const shell::Part& part);

  // evaluated.cpp
  void walk_evaluated(const Word& text);
  void walk_test(const shell::Command& command);
  void store(std::string_view name, Values values);

  // commands.cpp
  void walk_simple(const shell::Command& command);
  void assign(const shell::Assignment& assignment, Values values);
  void run(const SimpleCommand& command);
  bool run_definitions(const SimpleCommand& command);
  bool passes_over(const SimpleCommand& command, const shell::List* function = nullptr);
  void call(const Deferred& function, const SimpleCommand& command);
  void locate(shell::Range range, bool as_written);
  Context context_in(const Word& directory) const;

  // redirects.cpp
  struct Opened {
    Role role = Role::read;
    Word file;
    shell::Range range;
    bool takes_output = false;
  };
  std::vector<Opened> open(const shell::Command& command);
  Word input_from(const Values& files);
  void close(const std::vector<Opened>& opened, const Values& directories, const Word& output);
  void with_redirects(const shell::Command& command, const std::function<void()>& action);

  // builtins.cpp
  void follow_builtin(const SimpleCommand& command);
  void change_directory(std::string_view name, std::span<const Word> words, const Context& context);
  void declare(std::string_view name, std::span<const Word> words);
  void read_into(std::string_view name, std::span<const Word> words);
  void change_arguments(std::string_view name, std::span<const Word> words);
  void assign_named(const Word& name, Values values);

  template <typename Action>
  void in_subshell(const Action& action) {
    const Scope::Mark mark = scope_.mark();
    action();
    scope_.restore(mark);
  }

  // Returns what ACTION would change.
  template <typename Action>
  Scope::Changes in_branch(const Action& action) {
    const Scope::Mark mark = scope_.mark();
    const std::size_t jumps = jumps_;
    ++branches_;
    action();
    --branches_;
    return scope_.take_changes(mark, jumps != jumps_);
  }

  // Returns the names that ACTION, if it runs, gives a new value.
  template <typename Action>
  Strings perhaps(const Action& action) {
    return scope_.merge(std::array{in_branch(action), Scope::Changes()});
  }

  Assessment& assessment_;
  const Surroundings& around_;
  Flow& flow_;
  Budget& budget_;
  Scope scope_;
  Expander expander_;

  std::string_view source_;
  std::list<shell::Script> scripts_;  // kept, for functions outlive the eval that defines them
  std::vector<Deferred> deferred_;
  std::map<const shell::List*, std::size_t> deferred_index_;
  std::vector<Frame> frames_;
  // By function and name, or by text: how each was called since the budget became tight.
  std::map<std::pair<const shell::List*, std::string>, std::set<std::string>> followed_calls_;
  std::size_t directory_bytes_ = 0;
  Context context_;  // but for its directory, which is in the scope
  shell::Range command_range_;
  bool is_outermost_ = false;
  bool has_socket_ = false;
  int depth_ = 0;
  int branches_ = 0;
  int loops_ = 0;
  int forks_ = 0;
  std::size_t jumps_ = 0;  // how many break, continue and return have been seen
};

}  // namespace sbx::judging
