#include "policy/risk/script/scope.hpp"

#include <utility>

#include "core/base/text.hpp"
#include "policy/risk/variables.hpp"
#include "policy/risk/word_list.hpp"

namespace sbx::judging {

namespace {

Word stand_in_for(const Word& value) {
  return Word("$_", value.has(Piece::fetched) ? Piece::fetched : Piece::unknown);
}

void keep_few(Values& values) {
  constexpr std::size_t few = 2;
  if (values.size() <= few) return;
  Values kept{values[0]};
  for (const Word& value : std::span(values).subspan(1)) add_values(kept, {stand_in_for(value)});
  values = std::move(kept);
}

}  // namespace

Word unknown_value(std::string_view name) { return Word(cat('$', name), Piece::unknown); }

bool add_values(Values& values, const Values& more) {
  constexpr std::size_t most_values = 32;
  const std::size_t before = values.size();
  for (const Word& value : more) {
    if (contains(values, value)) continue;
    if (values.size() < most_values) {
      values.push_back(value);
    } else if (Word rest = stand_in_for(value); !contains(values, rest)) {
      values.push_back(std::move(rest));
    }
  }
  return values.size() > before;
}

bool Scope::has(std::string_view name) const {
  const auto found = variables_.find(name);
  return found != variables_.end() &&
         (!found->second.now.values.empty() || (recalled_ > 0 && !found->second.ever.empty()));
}

Values Scope::inherited(std::string_view name) const {
  const std::string* given = given_value(env_, name);
  if (given == nullptr || !budget_.spend(given->size() / 4 + 1)) return customary(name);
  Values values{Word(*given)};
  if (doubted_ > 0) add_values(values, customary(name));
  return values;
}

Values Scope::customary(std::string_view name) const {
  if (name == "HOME") return {Word("~", Piece::home)};
  if (name == "PWD") return get(state::directory);
  if (name == "IFS") return {Word(" \t\n")};
  if (has_item("TMPDIR RUNNER_TEMP", name)) return {Word("/tmp")};
  if (has_item("$ RANDOM BASHPID", name)) return {Word(cat('$', name), Piece::listed)};
  // By custom it holds sudo, or nothing for root.
  if (name == "SUDO") return {Word("sudo"), Word()};
  return {unknown_value(name)};
}

Values Scope::get(std::string_view name) const {
  const auto found = variables_.find(name);
  if (found == variables_.end()) return inherited(name);
  const auto& [now, ever] = found->second;
  Values values = now.time < recalled_ && !ever.empty() ? ever : now.values;
  if (values.empty()) return inherited(name);
  if (now.time < doubted_ && name != state::directory && name != "PWD") add_values(values, customary(name));
  if (budget_.is_tight()) keep_few(values);
  for (const Word& value : values) budget_.spend(value.text().size() / 4 + 1);
  return values;
}

void Scope::set(std::string_view name, Values values) {
  const auto variable = variables_.try_emplace(std::string(name)).first;
  journal_.push_back({variable, std::exchange(variable->second.now, {std::move(values), ++clock_})});
}

void Scope::assign(std::string_view name, Values values) {
  has_assigned_ = true;
  const auto steers = [name](const Word& value) {
    return effect_of({std::string(name), value}) != VariableEffect::none;
  };
  if (std::any_of(values.begin(), values.end(), steers)) hijack();
  // An empty value mostly says "not yet", which the code that runs later checks.
  if (values.size() > 1 || !values[0].text().empty()) add_values(variables_[std::string(name)].ever, values);
  set(name, std::move(values));
}

void Scope::undo_to(std::size_t length) {
  for (; journal_.size() > length; journal_.pop_back()) {
    journal_.back().variable->second.now = std::move(journal_.back().before);
  }
}

void Scope::restore(const Mark& mark) {
  undo_to(mark.journal);
  doubted_ = mark.doubted;
  recalled_ = mark.recalled;
}

Scope::Changes Scope::take_changes(const Mark& mark, bool left_early) {
  Changes changes;
  for (const Undo& undo : std::span(journal_).subspan(mark.journal)) {
    if (!budget_.spend(Budget::command_cost)) break;
    const auto [change, is_first] = changes.try_emplace(undo.variable->first);
    if (is_first) {
      change->second = get(change->first);
    } else if (left_early) {
      add_values(change->second, undo.before.values);
    }
  }
  undo_to(mark.journal);
  return changes;
}

std::vector<std::string> Scope::merge(std::span<const Changes> branches) {
  struct Merged {
    Values values;
    std::size_t branches = 0;
  };
  std::map<std::string_view, Merged> merged;
  for (const Changes& changes : branches) {
    for (const auto& [name, values] : changes) {
      Merged& entry = merged[name];
      add_values(entry.values, values);
      ++entry.branches;
    }
  }
  std::vector<std::string> grown;
  for (auto& [name, entry] : merged) {
    Values with_old = get(name);
    if (add_values(with_old, entry.values)) grown.emplace_back(name);
    set(name, entry.branches == branches.size() ? std::move(entry.values) : std::move(with_old));
  }
  return grown;
}

}  // namespace sbx::judging
