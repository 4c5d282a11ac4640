#include <cctype>

#include "core/base/text.hpp"
#include "policy/risk/hazards.hpp"
#include "policy/risk/rules/areas.hpp"
#include "policy/risk/word_list.hpp"

namespace sbx::judging {
namespace {

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

// Removes from TEXT all up to the next unescaped DELIMITER, and that too. Returns what came before it.
std::string_view take_delimited(std::string_view& text, char delimiter, bool is_regex = false) {
  std::size_t at = 0;
  for (; at < text.size() && text[at] != delimiter; ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (is_regex && text[at] == '[') {
      // In a bracket expression the delimiter is an ordinary character, as is a leading "]".
      at = std::min(text.find(']', at + (text.substr(at).starts_with("[^") ? 3 : 2)), text.size());
    }
  }
  const std::string_view part = text.substr(0, at);
  text.remove_prefix(std::min(at + 1, text.size()));
  return part;
}

char take_char(std::string_view& text) {
  const char c = text.empty() ? '\0' : text[0];
  text.remove_prefix(text.empty() ? 0 : 1);
  return c;
}

void skip_until(std::string_view& text, std::string_view ends) {
  text.remove_prefix(std::min(text.find_first_of(ends), text.size()));
}

// The w and e flags of s/// are read as the commands of those names, which do the same.
void read_sed_script(Call& call, std::string_view script) {
  while (!script.empty()) {
    const char command = take_char(script);
    if (command == '/' || command == '\\') {
      const char delimiter = command == '/' ? '/' : take_char(script);
      take_delimited(script, delimiter, true);
    } else if (command == 's' || command == 'y') {
      const char delimiter = take_char(script);
      take_delimited(script, delimiter, command == 's');
      take_delimited(script, delimiter);
      script.remove_prefix(std::min(script.find_first_not_of("gpiImM0123456789 \t"), script.size()));
    } else if (is_one_of(command, "wWrR")) {
      call.use(is_one_of(command, "wW") ? Role::replace : Role::read, Word(trim(take_item(script, '\n'))));
    } else if (is_one_of(command, "aic#")) {
      skip_until(script, "\n");
    } else if (is_one_of(command, ":btT")) {
      skip_until(script, ";\n");
    } else if (command == 'e') {
      call.note(hazard::runs_code);
      if (const std::string_view text = trim(take_item(script, '\n')); !text.empty()) {
        call.use(Role::script, Word(text));
      }
    }
    // The text of a, i and c goes on after a backslash.
    while (is_one_of(command, "aic") && !script.empty() && *(script.data() - 1) == '\\') {
      take_char(script);
      skip_until(script, "\n");
    }
  }
}

bool ends_an_awk_value(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || is_one_of(c, "_)]\".+-$");
}

std::string_view take_awk_name(std::string_view& text) {
  const auto ends_name = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '_'; };
  const std::string_view name(text.begin(), std::find_if(text.begin(), text.end(), ends_name));
  text.remove_prefix(name.size());
  return name;
}

// Uses the string that starts TEXT; whatever else stands there is unknown.
void use_awk_string(Call& call, Role role, std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t(>"), text.size()));
  const bool quoted = take_char(text) == '"';
  Word word(quoted ? take_delimited(text, '"') : std::string_view());
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  if (!quoted || (!text.empty() && !is_one_of(text[0], ");}\n>"))) word.append("$0", Piece::unknown);
  call.use(role, word);
}

void read_awk_program(Call& call, std::string_view text) {
  bool printing = false;  // only in a print statement, and outside parentheses, does ">" redirect
  bool getting = false;
  int depth = 0;
  char previous = ';';
  while (!text.empty()) {
    if (std::isalpha(static_cast<unsigned char>(text[0])) != 0) {
      const std::string_view name = take_awk_name(text);
      if (name == "system") use_awk_string(call, Role::script, text);
      if (name == "getline") getting = true;
      if (name == "print" || name == "printf") {
        printing = true;
        depth = 0;
      }
      // After a keyword, a slash starts a regular expression.
      previous = has_item("print printf return case else do in exit", name) ? '(' : name.back();
      continue;
    }
    const char c = take_char(text);
    if (c == '"' || (c == '/' && !ends_an_awk_value(previous))) {
      take_delimited(text, c, c == '/');
    } else if (c == '#') {
      skip_until(text, "\n");
    } else if (c == '\\' || (c == '|' && text.starts_with('|'))) {
      take_char(text);
    } else if (c == '|' || c == '@') {
      call.note(hazard::runs_code);
    } else if (c == '>' && printing && depth == 0 && previous != '>') {
      use_awk_string(call, text.starts_with('>') ? Role::write : Role::replace, text);
    } else if (c == '<' && getting) {
      use_awk_string(call, Role::read, text);
    } else if (is_one_of(c, ";{}") || (c == '\n' && !is_one_of(previous, ",&|"))) {
      printing = getting = false;
    }
    depth += (c == '(' ? 1 : 0) - (c == ')' ? 1 : 0);
    if (c != ' ' && c != '\t') previous = c == '/' && !ends_an_awk_value(previous) ? '"' : c;
  }
}

// The program is in each option NAMED, or else in the first operand.
void inspect_programs(Call& call, std::string_view named, void (*read)(Call&, std::string_view)) {
  const ProgramArguments& arguments = call.arguments();
  const auto inspect = [&](const Word& program) {
    // A variable may hold any command of the language.
    if (!program.is_known()) call.note(hazard::runs_code);
    read(call, program.text());
  };
  for (const GivenOption& option : arguments.options) {
    if (option.value && option.is(named)) inspect(*option.value);
  }
  if (!arguments.has("-e|-f") && !arguments.operands.empty()) inspect(*arguments.operands[0]);
}

}  // namespace

void inspect_sed(Call& call) { inspect_programs(call, "--expression", read_sed_script); }

void inspect_awk(Call& call) { inspect_programs(call, "--source", read_awk_program); }

}  // namespace sbx::judging
