// Scripts, lists and compound commands.
#include "policy/risk/script/walker.hpp"

#include <utility>

#include "policy/risk/assessment.hpp"
#include "policy/risk/hazards.hpp"
#include "policy/risk/pipe.hpp"

namespace sbx::judging {
namespace {

using CommandKind = shell::Command::Kind;
using Link = shell::Pipeline::Link;

// Of scripts within scripts and of calls, all told: the walk is recursive.
constexpr int deepest_walk = 3 * shell::max_nesting;

constexpr Hazard unread_script{"shell.script", Risk::medium,
                               "runs shell text that cannot be known beforehand"};

Values directory_of(const Context& context) {
  return {context.directory ? Word(*context.directory) : unknown_value("PWD")};
}

// After `mkdir a && cd a`, a script goes on as if it were in a, and so does the walk.
bool makes_directory(const shell::Pipeline& pipeline) {
  if (pipeline.negated || pipeline.commands.size() != 1) return false;
  const shell::Command& command = pipeline.commands[0];
  return command.kind == CommandKind::simple && !command.words.empty() &&
         shell::literal_text(command.words[0]) == "mkdir";
}

}  // namespace

Walker::Walker(Assessment& assessment, const EnvPolicy& env, const Surroundings& around, Flow& flow,
               Budget& budget)
    : assessment_(assessment),
      around_(around),
      flow_(flow),
      budget_(budget),
      scope_(env, budget),
      expander_(
          scope_, budget, [this](const shell::Part& part) { return substitute(part); },
          [this](const Word& text) { walk_evaluated(text); }) {}

Strings Walker::walk_outermost(std::string_view source, const Context& context) {
  source_ = source;
  is_outermost_ = true;
  const shell::Script& script = parse(source);
  walk_shell(script.commands, context, {unknown_value(state::arguments)});
  return shell::programs_in(script);
}

void Walker::walk_inner(const SimpleCommand& script, Shell shell) {
  const Word& text = script.words[0];
  if (passes_over(script) || !budget_.spend(text.text().size())) return;
  const bool is_unread = text.has(Piece::fetched) || text.has(Piece::unknown);
  if (is_unread) {
    assessment_.add_opaque(text.has(Piece::fetched) ? hazard::fetched_code : unread_script,
                           describe_words({&text, 1}));
  }
  const bool was_outermost = std::exchange(is_outermost_, false);
  const shell::List& list = parse(expander_.embed(text), !is_unread).commands;
  if (shell == Shell::later) {
    defer(list);
  } else if (shell == Shell::same) {
    const Context outer = std::exchange(context_, script.context);
    perhaps([&] { walk(list); });
    if (is_unread) scope_.doubt();
    context_ = outer;
  } else {
    const Word arguments = script.words.size() > 2 ? array_of(std::span(script.words).subspan(2))
                                                   : unknown_value(state::arguments);
    in_subshell([&] {
      // Which variables reach another shell is not followed.
      scope_.doubt();
      if (script.words.size() > 1) scope_.set("0", {script.words[1]});
      walk_shell(list, script.context, {arguments});
    });
  }
  is_outermost_ = was_outermost;
}

const shell::Script& Walker::parse(std::string_view source, bool is_all_known) {
  const shell::Script& script = scripts_.emplace_back(shell::parse(source));
  // What is not known may hold the quote or the keyword that is missing.
  if (!script.error || (!is_all_known && script.error->kind == shell::ParseError::Kind::syntax))
    return script;
  const std::size_t at = std::min(script.error->offset, source.empty() ? 0 : source.size() - 1);
  locate({at, std::min(at + 1, source.size())}, false);
  assessment_.add_unparsed(*script.error, is_outermost_);
  return script;
}

void Walker::walk_shell(const shell::List& list, const Context& context, Values arguments) {
  Context outer = std::exchange(context_, context);
  const std::size_t first = deferred_.size();
  scope_.set(state::directory, directory_of(context));
  if (scope_.has("PWD")) scope_.set("PWD", directory_of(context));
  scope_.set(state::arguments, std::move(arguments));
  walk(list);
  walk_deferred(first);
  context_ = std::move(outer);
}

void Walker::defer(const shell::List& body) {
  const auto [entry, is_new] = deferred_index_.try_emplace(&body, deferred_.size());
  if (is_new)
    deferred_.push_back(
        {&body, is_outermost_, {}, {{}, {}, context_.machine, context_.hijacked}, assessment_.site()});
  add_values(deferred_[entry->second].directories, scope_.get(state::directory));
}

// Whether or not a call was seen, for there are many ways to make one.
void Walker::walk_deferred(std::size_t first) {
  const bool was_outermost = is_outermost_;
  for (std::size_t i = first; i < deferred_.size() && budget_.spend(1); ++i) {
    if (std::exchange(deferred_[i].is_judged, true)) continue;
    const Deferred code = deferred_[i];
    context_ = code.context;
    assessment_.move_to(code.site);
    in_subshell([&] {
      scope_.recall();
      scope_.set(state::directory, code.directories);
      flow_.capture([&] { call(code, {{}, {Word(), unknown_value(state::arguments)}, code.context}); });
    });
  }
  is_outermost_ = was_outermost;
}

void Walker::walk(const shell::List& list) {
  for (std::size_t start = 0, end = 0; start < list.size(); start = end) {
    for (++end; end < list.size() && list[end].link != Link::always;) ++end;
    const auto chain = std::span(list).subspan(start, end - start);
    if (chain[0].background) {
      ++forks_;
      in_subshell([&] { walk_chain(chain); });
      --forks_;
    } else {
      walk_chain(chain);
    }
  }
}

// a && b && c || d: c sees all that b did, while d and what follows cannot count on it.
void Walker::walk_chain(std::span<const shell::Pipeline> chain) {
  if (chain.size() == 1) return walk(chain[0]);
  const Values start = scope_.get(state::directory);
  std::size_t next = 0;
  do {
    walk(chain[next++]);
  } while (next < chain.size() && chain[next].link == Link::on_success && makes_directory(chain[next - 1]));
  while (next < chain.size()) {
    if (chain[next].link == Link::on_success) {
      perhaps([&] {
        for (; next < chain.size() && chain[next].link == Link::on_success; ++next) walk(chain[next]);
      });
      continue;
    }
    // It runs where a cd before it has failed.
    const Scope::Mark mark = scope_.mark();
    Values directories = scope_.get(state::directory);
    if (add_values(directories, start)) scope_.set(state::directory, std::move(directories));
    flow_.doubt_output();
    Scope::Changes changes = in_branch([&] { walk(chain[next++]); });
    scope_.take_changes(mark);
    scope_.merge(std::array{std::move(changes), Scope::Changes()});
  }
}

void Walker::walk(const shell::Pipeline& pipeline) {
  if (pipeline.commands.size() == 1) return walk(pipeline.commands[0]);
  Context outer = context_;
  Pipe behind;
  ++forks_;
  for (const shell::Command& command : pipeline.commands) {
    const auto stage = [&] { in_subshell([&] { walk(command); }); };
    const bool is_last = &command == &pipeline.commands.back();
    Pipe ahead;
    context_.piped_into = is_last ? outer.piped_into : &ahead;
    if (context_.piped_into != nullptr && context_.piped_from != nullptr)
      context_.piped_into->pass_on(*context_.piped_from);
    if (is_last) {
      stage();
    } else {
      context_.input = flow_.capture(stage);
      behind = std::move(ahead);
      context_.piped_from = &behind;
    }
  }
  --forks_;
  context_ = std::move(outer);
}

void Walker::walk(const shell::Command& command) {
  if (depth_ + expander_.depth() > deepest_walk) budget_.exhaust();
  // Each command gets its own copy of the input.
  if (!budget_.spend(1 + (context_.input ? context_.input->text().size() / 16 : 0))) return;
  ++depth_;
  const shell::Range outer = std::exchange(command_range_, command.range);
  if (command.kind == CommandKind::simple) {
    walk_simple(command);
  } else {
    with_redirects(command, [&] { walk_compound(command); });
  }
  command_range_ = outer;
  --depth_;
}

void Walker::walk_compound(const shell::Command& command) {
  switch (command.kind) {
    case CommandKind::subshell:
    case CommandKind::coprocess:
      expander_.fields(command.words);
      return in_subshell([&] { walk(command.body); });
    case CommandKind::if_clause:
      return walk_if(command);
    case CommandKind::case_clause:
      return walk_case(command);
    case CommandKind::while_loop:
    case CommandKind::until_loop:
    case CommandKind::for_loop:
    case CommandKind::select_loop:
    case CommandKind::arithmetic_loop:
      return walk_loop(command);
    case CommandKind::arithmetic:
      for (const shell::Word& word : command.words) expander_.calculate(word);
      return;
    case CommandKind::test:
      return walk_test(command);
    case CommandKind::function:
      defer(command.body);
      return scope_.assign(cat(state::function_prefix, command.name),
                           {Word(std::to_string(deferred_index_[&command.body]))});
    default:
      for (const shell::Word& word : command.words) expander_.values(word);
      return walk(command.body);
  }
}

void Walker::walk_if(const shell::Command& command) {
  std::vector<Scope::Changes> branches;
  flow_.doubt_output();
  for (const shell::Clause& clause : command.clauses) {
    if (branches.empty()) {
      walk(clause.condition);
    } else {
      perhaps([&] { walk(clause.condition); });
    }
    branches.push_back(in_branch([&] { walk(clause.body); }));
  }
  if (command.clauses.empty() || !command.clauses.back().condition.empty()) branches.emplace_back();
  scope_.merge(branches);
}

// A clause may fall through to the next, so each starts from what any before it may have left.
void Walker::walk_case(const shell::Command& command) {
  for (const shell::Word& word : command.words) expander_.values(word);
  std::vector<Scope::Changes> branches;
  bool has_default = false;
  flow_.doubt_output();
  for (const shell::Clause& clause : command.clauses) {
    for (const shell::Word& pattern : clause.patterns) {
      expander_.values(pattern);
      has_default = has_default || (shell::literal_text(pattern) == "*" && !pattern.parts[0].quoted);
    }
    branches.push_back(in_branch([&] { walk(clause.body); }));
    scope_.merge(std::array{branches.back(), Scope::Changes()});
  }
  if (!has_default) branches.emplace_back();
  scope_.merge(branches);
}

// A later round sees what an earlier one has set. What still changes after two is unknown in the third.
void Walker::walk_loop(const shell::Command& command) {
  Values items;
  if (command.kind == CommandKind::arithmetic_loop) {
    for (const shell::Word& word : command.words) expander_.calculate(word);
  } else if (!command.name.empty()) {
    for (const Words& words : expander_.fields(command.words)) add_values(items, words);
    if (items.empty()) items.push_back(unknown_value(command.name));
  }
  const auto round = [&] {
    Strings grown = perhaps([&] {
      if (!items.empty()) assign_named(Word(command.name), items);
      for (const shell::Clause& clause : command.clauses) {
        walk(clause.condition);
        walk(clause.body);
      }
      walk(command.body);
    });
    std::erase(grown, command.name);
    return grown;
  };

  flow_.doubt_output();
  // Rounds multiply with the depth, so the innermost of many loops get only one.
  constexpr int most_repeated_loops = 3;
  if (++loops_ > most_repeated_loops || budget_.is_tight()) {
    if (!round().empty()) scope_.doubt();
  } else if (!round().empty()) {
    const Strings unsettled = round();
    for (const std::string& name : unsettled) {
      Values values = scope_.get(name);
      add_values(values, {unknown_value(name)});
      scope_.set(name, std::move(values));
    }
    if (!unsettled.empty()) round();
  }
  --loops_;
}

Word Walker::substitute(const shell::Part& part) {
  const Word output = flow_.capture([&] { in_subshell([&] { walk(part.commands); }); });
  if (part.kind == shell::Part::Kind::command)
    return output.slice(0, output.text().find_last_not_of('\n') + 1);
  Word file(cat(part.operation, '(', part.range.begin, ')'), Piece::unknown);
  flow_.save(file, output, context_, around_);
  return file;
}

}  // namespace sbx::judging
