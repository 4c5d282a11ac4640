#include "policy/risk/pattern.hpp"

#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "policy/risk/pattern_text.hpp"
#include "policy/risk/pipe.hpp"
#include "policy/risk/word_list.hpp"

namespace sbx::judging {
namespace {

constexpr std::string_view unknown_directory = "/?";

bool text_fits(std::string_view wanted, std::string_view text) {
  return wanted == text || glob_matches(wanted, text);
}

// "~/x" is also met by the path that it stands for, and "/x" by any way to write it.
bool word_fits(const Word& wanted, const Word& word, const Call& call) {
  if (text_fits(wanted.text(), word.text())) return true;
  if (!wanted.text().starts_with('/') && !wanted.has(Piece::home)) return false;
  const auto wanted_path = path_of(wanted, call.context(), call.surroundings());
  const auto path = path_of(word, call.context(), call.surroundings());
  return wanted_path && path && *wanted_path == *path;
}

// Nobody who writes /* or ~/* means the project's own files, named as they are every day.
bool is_spared(std::string_view wanted, const Word& word, std::string_view path, const Place& place) {
  if (word.text().starts_with('/') || word.has(Piece::home)) return false;
  if (!wanted.ends_with("/*") || wanted.find_first_of("*?[") != wanted.size() - 1) return false;
  const std::string& project = place.workspace.empty() ? place.directory : place.workspace;
  return is_below(project, parent_path(wanted)) && parent_path(path) != parent_path(wanted) &&
         (is_within(path, project) || is_within(path, unknown_directory));
}

// "data" is also met by ./data and data/, and from another directory by the way to the workspace's.
bool spelling_fits(const Word& wanted, const Word& word, const Call& call) {
  if (word_fits(wanted, word, call)) return true;
  if (!mentions(wanted.text(), "/") && !mentions(word.text(), "/")) return false;
  const Surroundings& around = call.surroundings();
  const Context here{call.context().directory.value_or(std::string(unknown_directory))};
  const auto path = path_of(word, here, around);
  const auto is_from = [&](const Context& start) {
    const auto wanted_path = path_of(wanted, start, around);
    return wanted_path && text_fits(*wanted_path, *path) &&
           !is_spared(*wanted_path, word, *path, around.place);
  };
  return path && (is_from(here) || (!around.place.workspace.empty() && is_from({around.place.workspace})));
}

// What a wrapper starts is a program too, and goes by its base name.
bool starts_program(const Call& call, const Word& wanted) {
  return std::ranges::any_of(call.inner_commands(), [&wanted](const InnerCommand& inner) {
    return !inner.shell && text_fits(base_name(wanted.text()), base_name(inner.command.words[0].text())) &&
           !(mentions(wanted.text(), "/") && wanted.text().ends_with('*'));
  });
}

bool has_operand(const Call& call, const Word& wanted) {
  const std::vector<const Word*>& operands = call.arguments().operands;
  return starts_program(call, wanted) ||
         std::any_of(operands.begin(), operands.end(), [&](const Word* operand) {
           return spelling_fits(wanted, *operand, call) ||
                  are_synonyms(call.program().name, wanted.text(), operand->text());
         });
}

bool has_value(const Call& call, const Word& wanted) {
  const std::vector<GivenOption>& options = call.arguments().options;
  return std::any_of(options.begin(), options.end(), [&](const GivenOption& option) {
    return option.value && spelling_fits(wanted, *option.value, call);
  });
}

// NAME may hold wildcards. To terraform and its like, which have long options with one dash, --name is -name.
bool name_fits(std::string_view name, std::string_view spelling) {
  const bool drops_dash = name.starts_with("--") && spelling.size() > 2 && spelling[1] != '-';
  return text_fits(name.substr(drops_dash ? 1 : 0), spelling);
}

bool option_fits(const GivenOption& wanted, std::string_view spellings) {
  return any_item(wanted.spellings, '|', [spellings](std::string_view name) {
    return any_item(spellings, '|', [name](std::string_view spelling) { return name_fits(name, spelling); });
  });
}

bool has_option(const Call& call, const GivenOption& wanted) {
  const ProgramArguments& arguments = call.arguments();
  if (call.program().name == "git") {
    if (option_fits(wanted, "--force") && arguments.meet("push ... +*")) return true;
    if (option_fits(wanted, "--delete") && arguments.meet("push ... :?*")) return true;
  }
  return std::any_of(arguments.options.begin(), arguments.options.end(), [&](const GivenOption& option) {
    if (!option_fits(wanted, option.spellings)) return false;
    if (!wanted.value) return true;
    // The value of an option that no table knows is read as an operand.
    return option.value ? spelling_fits(*wanted.value, *option.value, call)
                        : has_operand(call, *wanted.value);
  });
}

// The options before a subcommand, as in `git -C x push`, are no further words.
bool has_further_words(const Call& call, const ProgramArguments& wanted) {
  if (std::ranges::any_of(wanted.operands, [](const Word* word) { return word->text() == "*"; }))
    return false;
  const ProgramArguments& arguments = call.arguments();
  const bool has_subcommand = (arguments.traits & Syntax::verbs) != 0 && !wanted.operands.empty();
  std::size_t named = wanted.operands.size();
  for (const GivenOption& option : wanted.options) named += option.value ? 1 : 0;
  std::size_t given = arguments.operands.size();
  for (const GivenOption& option : arguments.options) {
    const auto names_it = [&option](const GivenOption& one) { return option_fits(one, option.spellings); };
    if (std::ranges::any_of(wanted.options, names_it)) {
      given += option.value ? 1 : 0;
    } else if (!has_subcommand || option.operands_before > 0) {
      return true;
    }
  }
  return given > named;
}

bool has_all_as_read(const Call& call, const ProgramArguments& wanted) {
  // Such as --force=false, which reading drops: it must not leave a pattern that every call meets.
  if (wanted.options.empty() && wanted.operands.empty()) return false;
  const auto has_word = [&](const Word* word) {
    // `git commit -m push` does not push.
    const bool is_subcommand = (wanted.traits & Syntax::verbs) != 0 && word == wanted.operands[0];
    return has_operand(call, *word) || (!is_subcommand && has_value(call, *word));
  };
  return std::all_of(wanted.operands.begin(), wanted.operands.end(), has_word) &&
         std::all_of(wanted.options.begin(), wanted.options.end(),
                     [&](const GivenOption& option) { return has_option(call, option); });
}

bool starts_as_written(const Call& call, const Words& pattern) {
  return pattern.size() <= call.words().size() &&
         std::equal(pattern.begin() + 1, pattern.end(), call.words().begin() + 1,
                    [](const Word& a, const Word& b) { return text_fits(a.text(), b.text()); });
}

bool is_allowed_program(const std::string& wanted, const Call& call) {
  if (call.context().hijacked) return false;
  if (!mentions(wanted, "/")) return call.is_genuine() && text_fits(wanted, base_name(call.program_path()));
  // A relative path names a file of the project, wherever the command has moved to since.
  const Surroundings& around = call.surroundings();
  const auto is_from = [&](const std::string& directory) {
    const auto path = path_of(Word::from_argument(wanted), {directory}, around);
    return !directory.empty() && path && text_fits(*path, call.program_path());
  };
  return is_from(around.place.workspace) || is_from(around.place.directory);
}

// One command of a pattern.
struct Stage {
  explicit Stage(std::string_view text) : is_closed(take_end_mark(text)) {
    words.emplace_back(take_pattern_word(text));
    while (!text.empty()) words.push_back(Word::from_argument(take_pattern_word(text)));
    names_all = !is_closed && words.size() > 1 && words.back().text() == "*";
    if (names_all) words.pop_back();
  }

  Words words;
  bool is_closed;          // it ended in $
  bool names_all = false;  // it ended in a lone star
};

bool matches_as_written(std::string_view text, const Call& call) {
  if (call.words().empty()) return false;
  std::string_view rest = text;
  const std::string program = take_pattern_word(rest);
  const std::string_view name = base_name(program);
  if (name != call.program().name && !text_fits(name, base_name(call.words()[0].text()))) return false;
  const Stage stage(text);
  if (starts_as_written(call, stage.words) && (!stage.is_closed || stage.words.size() == call.words().size()))
    return true;
  const ProgramArguments wanted = read_arguments(call.program(), stage.words);
  return has_all_as_read(call, wanted) && !(stage.is_closed && has_further_words(call, wanted));
}

bool matches_loosely(std::string_view stage, const Call& call) {
  if (matches_as_written(stage, call)) return true;
  const std::optional<std::string> prefix = as_agents_read(stage);
  return prefix && matches_as_written(*prefix, call);
}

// build/* does not stand for build/../../x.
bool climbs_out(const Word& wanted, const Word& word) {
  const auto climbs = [](const Word& path) { return mentions(cat('/', path.text(), '/'), "/../"); };
  return mentions(wanted.text(), "/") && !climbs(wanted) && climbs(word);
}

std::size_t prefix_as_written(std::string_view stage, const Call& call) {
  const Words& words = call.words();
  const bool is_closed = take_end_mark(stage);
  if (words.empty() || !is_allowed_program(take_pattern_word(stage), call)) return 0;
  std::size_t count = 1;
  for (; !stage.empty() && (is_closed || stage != "*"); ++count) {
    const Word wanted = Word::from_argument(take_pattern_word(stage));
    if (count == words.size() || !words[count].is_known() || !word_fits(wanted, words[count], call) ||
        climbs_out(wanted, words[count]))
      return 0;
  }
  return is_closed && count < words.size() ? 0 : count;
}

// A bare name stands for the system's program or, if sbx knows none of that name, for a file of the project.
bool is_named_program(std::string_view wanted, const Call& call) {
  if (mentions(wanted, "/") && is_allowed_program(std::string(wanted), call)) return true;
  if (call.is_genuine()) return is_system_program(wanted);
  const std::string& workspace = call.surroundings().place.workspace;
  return !mentions(wanted, "/") && !call.context().hijacked && !call.program().is_known() &&
         !workspace.empty() && is_within(call.program_path(), workspace);
}

// A wildcard names nothing that is unknown, or that climbs out of its directory.
bool names_word(const Word& wanted, const Word& word, const Call& call) {
  if (wanted.text() == word.text() || are_synonyms(call.program().name, wanted.text(), word.text()))
    return true;
  return word.is_known() && !mentions(word.text(), "..") && spelling_fits(wanted, word, call);
}

// In any order among themselves, but ahead of all others, and with the same subcommand.
bool operands_lead(const ProgramArguments& wanted, const Call& call) {
  const std::vector<const Word*>& operands = call.arguments().operands;
  if (wanted.operands.size() > operands.size()) return false;
  return std::ranges::all_of(wanted.operands, [&](const Word* word) {
    const bool is_subcommand = (wanted.traits & Syntax::verbs) != 0 && word == wanted.operands[0];
    return std::ranges::any_of(std::span(operands).first(is_subcommand ? 1 : wanted.operands.size()),
                               [&](const Word* operand) { return names_word(*word, *operand, call); });
  });
}

// The call without the operands and the options' values that IS_NAMED rejects; nothing if it rejects none.
template <typename Test>
std::optional<Words> named_part(const Call& call, const Test& is_named) {
  const ProgramArguments& arguments = call.arguments();
  Words words{call.words()[0]};
  bool is_whole = true;
  auto option = arguments.options.begin();
  for (std::size_t i = 0; i <= arguments.operands.size(); ++i) {
    for (; option != arguments.options.end() && option->operands_before == i; ++option) {
      if (option->value && !is_named(*option->value)) {
        is_whole = false;
        continue;
      }
      const std::string_view name =
          std::string_view(option->spellings).substr(option->spellings.rfind('|') + 1);
      words.emplace_back(name);
      if (option->value) words.back().append(name.size() > 2 ? "=" : "").append(*option->value);
    }
    if (i == arguments.operands.size()) break;
    if (is_named(*arguments.operands[i])) {
      words.push_back(*arguments.operands[i]);
    } else {
      is_whole = false;
    }
  }
  return is_whole ? std::nullopt : std::optional(std::move(words));
}

}  // namespace

bool matches_everything(std::string_view pattern) { return trim(pattern) == "*"; }

Matcher::Matcher(const Call& call) : call_(call) {
  if (call.interpreted().empty()) return;
  script_.words = call.interpreted();
  script_.context.directory = call.context().directory;
  script_call_.emplace(script_, call.surroundings());
}

bool Matcher::operator()(std::string_view pattern) const {
  if (is_pipeline(pattern)) {
    pattern = stages_of(pattern).back();
    const Pipe* from = call_.context().piped_from;
    if (from == nullptr || !from->reaches(pattern)) return false;
  }
  return matches_loosely(pattern, call_) || (script_call_ && matches_loosely(pattern, *script_call_));
}

std::vector<std::string_view> hazards_named_by(std::string_view pattern, const Call& call) {
  if (is_pipeline(pattern)) return {};
  if (!matches_as_written(pattern, call)) {
    const std::optional<std::string> prefix = as_agents_read(pattern);
    return prefix ? hazards_named_by(*prefix, call) : std::vector<std::string_view>();
  }
  const Stage stage(pattern);
  if (!is_named_program(stage.words[0].text(), call)) return {};
  const ProgramArguments wanted = read_arguments(call.program(), stage.words);
  if (!operands_lead(wanted, call)) return {};

  const auto is_named = [&](const Word& word) {
    const auto as_operand = [&](const Word* operand) { return names_word(*operand, word, call); };
    const auto as_value = [&](const GivenOption& option) {
      return option.value && as_operand(&*option.value);
    };
    return stage.names_all || std::ranges::any_of(wanted.operands, as_operand) ||
           std::ranges::any_of(wanted.options, as_value);
  };
  const std::optional<Words> part = named_part(call, is_named);
  const SimpleCommand named{{}, part.value_or(call.words()), call.context()};
  std::vector<std::string_view> ids;
  const Call named_call(named, call.surroundings());
  for (const Hazard* hazard : named_call.hazards()) ids.push_back(hazard->id);
  // A pattern without operands is about the program, whatever ordinary files it works on.
  const bool is_general = wanted.operands.size() <= wanted.subcommands;
  for (const auto& [hazard, path] : call.accesses()) {
    if (is_general && hazard->level <= Risk::medium) {
      if (!contains(ids, hazard->id)) ids.push_back(hazard->id);
    } else if (part && !is_named(path)) {
      std::erase(ids, hazard->id);
    }
  }
  return ids;
}

std::size_t matched_prefix(std::string_view pattern, const Call& call) {
  if (is_pipeline(pattern)) {
    pattern = stages_of(pattern).back();
    const Pipe* from = call.context().piped_from;
    if (from == nullptr || !from->is_spelled_before(pattern)) return 0;
  }
  if (const std::size_t count = prefix_as_written(pattern, call); count > 0) return count;
  const std::optional<std::string> prefix = as_agents_read(pattern);
  return prefix ? prefix_as_written(*prefix, call) : 0;
}

}  // namespace sbx::judging
