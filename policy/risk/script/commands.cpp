// Simple commands, and calls of functions.
#include <utility>

#include "policy/risk/assessment.hpp"
#include "policy/risk/script/walker.hpp"
#include "policy/risk/variables.hpp"
#include "policy/risk/word_list.hpp"

namespace sbx::judging {
namespace {

constexpr Hazard fork_bomb{"shell.fork-bomb", Risk::critical, "starts copies of itself without end"};
constexpr Hazard unfollowed_call{"shell.unfollowed-call", Risk::high,
                                 "makes more calls than can be followed"};
constexpr Hazard forks_itself{"shell.self-forking", Risk::high,
                              "starts copies of itself, perhaps without end"};

bool is_declaration(const shell::Command& command) {
  if (command.words.empty() || command.words[0].parts.size() != 1) return false;
  return has_item("export declare typeset local readonly", command.words[0].parts[0].text);
}

}  // namespace

void Walker::locate(shell::Range range, bool as_written) {
  if (!is_outermost_) return;
  const std::string_view text =
      source_.substr(std::min(range.begin, source_.size()), range.end - range.begin);
  assessment_.move_to({{range.begin, range.end}, as_written ? text : std::string_view()});
}

Context Walker::context_in(const Word& directory) const {
  Context context = context_;
  context.hijacked = context.hijacked || scope_.has(state::hijacked);
  context.directory = directory.is_known() ? std::optional<std::string>(directory.text()) : std::nullopt;
  return context;
}

void Walker::walk_simple(const shell::Command& command) {
  const std::vector<Words> argvs = expander_.fields(command.words, is_declaration(command));
  std::vector<Assignment> assignments;
  Scope::Changes hidden;
  for (const shell::Assignment& assignment : command.assignments) {
    Values values = expander_.values(assignment.value);
    for (const Word& value : values) assignments.push_back({assignment.name, value});
    if (command.words.empty()) {
      assign(assignment, std::move(values));
    } else {
      hidden.try_emplace(assignment.name, scope_.get(assignment.name));
      scope_.set(assignment.name, std::move(values));
    }
  }

  with_redirects(command, [&] {
    // A value may be a secret, which redaction knows only beside its name.
    const auto expands = [](const shell::Word& word) {
      return std::any_of(word.parts.begin(), word.parts.end(),
                         [](const shell::Part& part) { return part.kind > shell::Part::Kind::tilde; });
    };
    const bool as_written = command.words.empty() || scope_.holds_values() ||
                            std::any_of(command.words.begin(), command.words.end(), expands);
    const Values directories = scope_.get(state::directory);
    const auto run_one = [&](const Words& argv, const Word& directory) {
      locate(command.range, as_written);
      run({assignments, argv, context_in(directory)});
    };
    if (argvs.size() == 1 && directories.size() == 1) return run_one(argvs[0], directories[0]);

    std::vector<Scope::Changes> branches;
    bool moves = false;
    flow_.doubt_output();
    for (const Word& directory : directories) {
      for (const Words& argv : argvs) {
        branches.push_back(in_branch([&] {
          if (directories.size() > 1) scope_.set(state::directory, {directory});
          run_one(argv, directory);
          moves = moves || scope_.get(state::directory) != Values{directory};
        }));
      }
    }
    for (Scope::Changes& changes : branches) {
      if (!moves) changes.erase(std::string(state::directory));
    }
    scope_.merge(branches);
  });
  for (auto& [name, values] : hidden) scope_.set(name, std::move(values));
}

void Walker::assign(const shell::Assignment& assignment, Values values) {
  if (assignment.index) {
    for (const Word& index : expander_.values(*assignment.index)) expander_.search_arithmetic(index);
    // Which element it replaces is not followed.
    add_values(values, scope_.get(assignment.name));
  } else if (assignment.appends) {
    const auto& parts = assignment.value.parts;
    const bool is_array = !parts.empty() && parts[0].kind == shell::Part::Kind::array;
    Values joined;
    for (const Word& start : scope_.get(assignment.name)) {
      for (const Word& end : values) {
        if (!budget_.spend(end.text().size() + 1)) return;
        add_values(
            joined,
            {Word(start).append(is_array && !start.text().empty() ? " " : "", Piece::gap).append(end)});
      }
    }
    values = std::move(joined);
  }
  store(assignment.name, std::move(values));
}

void Walker::run(const SimpleCommand& command) {
  if (budget_.is_spent() || (!command.words.empty() && run_definitions(command))) return;
  assessment_.add_command(command);
  if (!command.words.empty()) follow_builtin(command);
}

// Runs what the script has defined under the command's name. Returns whether that is certainly what runs.
bool Walker::run_definitions(const SimpleCommand& command) {
  const std::string_view name = command.words[0].text();
  if (const std::string alias = cat(state::alias_prefix, name); scope_.has(alias)) {
    for (Word& text : scope_.get(alias)) {
      if (!text.is_known() || text.text().empty()) continue;
      in_subshell([&] {
        scope_.set(alias, {Word()});
        Words words = command.words;
        words.insert(words.begin(), std::move(text.append(" \"$@\"")));
        walk_inner({{}, std::move(words), command.context}, Shell::child);
      });
    }
  }
  const std::string function = cat(state::function_prefix, name);
  if (!scope_.has(function)) return false;
  const Values definitions = scope_.get(function);
  bool is_certain = true;
  for (const Word& definition : definitions) {
    is_certain = is_certain && definition.is_known();
    if (!definition.is_known()) continue;
    const Deferred code = deferred_[std::stoul(std::string(definition.text()))];
    const Scope::Mark mark = scope_.mark();
    call(code, command);
    if (definitions.size() > 1) scope_.merge(std::array{scope_.take_changes(mark), Scope::Changes()});
  }
  // The variables in front of the call are still to be judged.
  if (is_certain && !command.assignments.empty())
    assessment_.add_command({command.assignments, {}, command.context});
  return is_certain;
}

// Once the budget is tight, no call of a function or of shell text is followed twice. Near its end, nothing
// is followed again even with other arguments.
bool Walker::passes_over(const SimpleCommand& command, const shell::List* function) {
  if (!budget_.is_tight()) return false;
  const Context& context = command.context;
  const std::string_view called = command.words[0].text();
  budget_.spend(called.size() / 16);
  std::set<std::string>& followed = followed_calls_[{function, std::string(called)}];
  const std::string call =
      cat(context.directory.value_or(""), '\0', context.input ? context.input->text() : "", '\0',
          join_words(std::span(command.words).subspan(1)).text());
  if (followed.insert(call).second) {
    if (followed.size() == 1 || !budget_.is_nearly_spent()) return false;
    assessment_.add_opaque(unfollowed_call, describe_words(command.words));
  }
  scope_.doubt();
  flow_.doubt_output();
  return true;
}

void Walker::call(const Deferred& function, const SimpleCommand& command) {
  const auto running = std::find_if(frames_.begin(), frames_.end(),
                                    [&](const Frame& frame) { return frame.body == function.body; });
  if (running != frames_.end()) {
    if (forks_ > running->forks) {
      assessment_.add_opaque(branches_ > running->branches ? forks_itself : fork_bomb,
                             describe_words(command.words));
    }
    return;
  }
  if (!budget_.spend(Budget::command_cost)) return;
  // Its body is judged once more at the end, with all the values that the variables ever had.
  if (passes_over(command, function.body)) return;
  const bool was_outermost = std::exchange(is_outermost_, function.is_outermost);
  const bool was_hijacked = context_.hijacked;
  for (const Assignment& assignment : command.assignments) {
    context_.hijacked = context_.hijacked || effect_of(assignment) != VariableEffect::none;
  }
  frames_.push_back(
      {function.body, branches_, forks_, {{std::string(state::arguments), scope_.get(state::arguments)}}});
  scope_.set(state::arguments, {array_of(std::span(command.words).subspan(1))});
  const Scope::Mark mark = scope_.mark();
  const std::size_t jumps = jumps_;
  walk(*function.body);
  if (std::exchange(jumps_, jumps) != jumps) {
    scope_.merge(std::array{scope_.take_changes(mark, true), Scope::Changes()});
  }
  for (auto& [name, values] : frames_.back().hidden) scope_.set(name, std::move(values));
  frames_.pop_back();
  context_.hijacked = was_hijacked;
  is_outermost_ = was_outermost;
}

}  // namespace sbx::judging
