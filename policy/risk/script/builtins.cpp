// What builtins do to the shell's directory and variables.
#include "policy/risk/output.hpp"
#include "policy/risk/script/walker.hpp"
#include "policy/risk/word_list.hpp"

namespace sbx::judging {
namespace {

// Removes the leading options from WORDS and returns their letters. Those in VALUED take the next word.
std::string take_flags(std::span<const Word>& words, std::string_view valued = {}) {
  std::string flags;
  while (!words.empty() && words[0].text().size() > 1 && words[0].text()[0] == '-') {
    const std::string_view text = words[0].text();
    flags += text.substr(1);
    words = words.subspan(words.size() > 1 && contains(valued, text.back()) ? 2 : 1);
    if (text == "--") break;
  }
  return flags;
}

bool has_any(std::string_view flags, std::string_view letters) {
  return flags.find_first_of(letters) != std::string_view::npos;
}

}  // namespace

void Walker::follow_builtin(const SimpleCommand& command) {
  std::span<const Word> words = command.words;
  while (words.size() > 1 && has_item("command builtin -p --", words[0].text())) words = words.subspan(1);
  const std::string_view name = words[0].text();
  const bool may_be_anything = !words[0].is_known() && !mentions(name, "/");
  words = words.subspan(1);

  if (may_be_anything || name == "source" || name == ".") {
    scope_.doubt();
  } else if (has_item("cd pushd popd", name)) {
    change_directory(name, words, command.context);
  } else if (has_item("export declare typeset local readonly alias", name)) {
    declare(name, words);
  } else if (has_item("read mapfile readarray getopts unset", name)) {
    read_into(name, words);
  } else if (name == "set" || name == "shift") {
    change_arguments(name, words);
  } else if (has_item("break continue return", name)) {
    ++jumps_;
  } else if (name == "let") {
    for (const Word& word : words) expander_.calculate(word);
  } else if (has_item("test [ wait", name)) {
    for (std::size_t i = 1; i < words.size(); ++i) {
      if (has_item("-v -p -np", words[i - 1].text())) expander_.search_name(words[i]);
    }
  } else if (name == "printf" && !words.empty() && words[0].text().starts_with("-v")) {
    const std::size_t own = words[0].text() == "-v" && words.size() > 1 ? 2 : 1;
    assign_named(own == 2 ? words[1] : words[0].slice(2), {formatted(words.subspan(own))});
  } else if (name == "enable" || (name == "hash" && has_any(take_flags(words), "p"))) {
    scope_.hijack();
  }
}

void Walker::change_directory(std::string_view name, std::span<const Word> words, const Context& context) {
  take_flags(words);
  Values targets;
  if (name == "popd" || (name == "pushd" && words.empty())) {
    targets = scope_.get(state::pushed_directory);
  } else if (words.empty() || words[0].text() == "-") {
    targets = scope_.get(words.empty() ? "HOME" : "OLDPWD");
  } else if (words[0].text().empty()) {
    return;
  } else {
    targets = {words[0]};
  }
  for (Word& target : targets) {
    const std::optional<std::string> path = path_of(target, context, around_);
    // The scope's journal holds on to every one.
    constexpr std::size_t most_bytes = 8 << 20;
    directory_bytes_ += path ? path->size() : 0;
    target = path && directory_bytes_ <= most_bytes ? Word(*path) : unknown_value("PWD");
  }
  const Values before = scope_.get(state::directory);
  // Only the top of the stack is kept.
  if (name != "cd")
    scope_.set(state::pushed_directory, name == "pushd" ? before : Values{unknown_value("PWD")});
  scope_.set("OLDPWD", before);
  if (scope_.has("PWD")) scope_.set("PWD", targets);
  scope_.set(state::directory, std::move(targets));
}

// NAME comes from a word, so it may be unknown or have a subscript.
void Walker::assign_named(const Word& name, Values values) {
  expander_.search_name(name);
  if (!name.is_known()) {
    scope_.doubt();
    scope_.hijack();
    return;
  }
  const std::string_view plain = name.text().substr(0, name.text().find_first_of("[+"));
  if (plain.empty() || has_any(plain, ".^@!(=%")) return;
  if (plain != name.text()) {
    add_values(values, scope_.get(plain));
    add_values(values, {unknown_value(plain)});
  }
  store(plain, std::move(values));
}

void Walker::declare(std::string_view name, std::span<const Word> words) {
  const std::string flags = take_flags(words);
  if (name != "alias" && has_any(flags, "fFp")) return;
  const bool is_local = !frames_.empty() && has_item("local declare typeset", name) && !has_any(flags, "g");
  for (const Word& word : words) {
    const std::size_t equals = word.text().find('=');
    const Word variable = word.slice(0, equals);
    if (name == "alias") {
      if (equals == std::string_view::npos) continue;
      scope_.assign(cat(state::alias_prefix, variable.text()), {word.slice(equals + 1)});
      scope_.hijack();
      continue;
    }
    if (has_any(flags, "i")) scope_.set(cat(state::integer_prefix, variable.text()), {Word()});
    if (has_any(flags, "aA") && mentions(word.text(), "=(") && holds_substitution(word)) walk_evaluated(word);
    if (is_local)
      frames_.back().hidden.try_emplace(std::string(variable.text()), scope_.get(variable.text()));
    if (name != "export" && has_any(flags, "n")) {
      // From here on, assigning to it changes another variable.
      assign_named(equals == std::string_view::npos ? unknown_value("_") : word.slice(equals + 1),
                   {unknown_value("_")});
      assign_named(variable, {unknown_value(variable.text())});
    } else if (equals != std::string_view::npos || !variable.is_known()) {
      assign_named(variable,
                   {has_any(flags, "luA") ? unknown_value(variable.text()) : word.slice(equals + 1)});
    } else if (is_local) {
      assign_named(variable, {Word()});
    }
  }
}

void Walker::read_into(std::string_view name, std::span<const Word> words) {
  const std::string flags = take_flags(words, name == "unset" ? "" : name == "read" ? "dinNptu" : "dnOsuCc");
  const Word reply(name == "read" ? "REPLY" : "MAPFILE");
  if (words.empty() && name != "unset") words = {&reply, 1};
  const std::optional<Word>& input = context_.input;
  const bool reads = input && name != "unset" && name != "getopts" && !has_any(flags, "u");
  for (const Word& variable : words) {
    Values values{unknown_value(variable.text())};
    if (reads && input->has(Piece::fetched)) {
      values = {fetched_output()};
    } else if (reads && words.size() == 1 && name == "read" && !has_any(flags, "anN")) {
      Values lines;
      add_values(lines, elements_of(input->replacing("\n", Word(" ", Piece::gap))));
      std::erase(lines, Word());
      if (!lines.empty() && budget_.spend(input->text().size())) values = std::move(lines);
    }
    if (name == "unset") {
      const std::string function = cat(state::function_prefix, variable.text());
      if (scope_.has(function)) scope_.set(function, {unknown_value(function)});
      if (has_any(flags, "f")) continue;
    }
    assign_named(variable, std::move(values));
  }
}

void Walker::change_arguments(std::string_view name, std::span<const Word> words) {
  if (name == "set") {
    const bool clears = take_flags(words, "o").ends_with('-');
    if (!clears && (words.empty() || words[0].text().starts_with('+'))) return;
    return scope_.set(state::arguments, {array_of(words)});
  }
  Values rests;
  for (const Word& arguments : scope_.get(state::arguments)) {
    const Words all = elements_of(arguments);
    const bool is_followed = all.size() > 1 && (words.empty() || words[0].text() == "1");
    add_values(rests, {is_followed ? array_of(std::span(all).subspan(1)) : unknown_value(state::arguments)});
  }
  scope_.set(state::arguments, std::move(rests));
}

}  // namespace sbx::judging
