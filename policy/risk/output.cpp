#include "policy/risk/output.hpp"

#include <charconv>

#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "policy/risk/flow.hpp"
#include "policy/risk/rules/areas.hpp"
#include "policy/risk/word_list.hpp"

namespace sbx::judging {
namespace {

Word some_file() { return Word("{}", Piece::listed); }

// Appends the escape that starts TEXT, after its backslash, and returns its length.
std::size_t append_escape(Word& output, std::string_view text) {
  const bool hex = text.starts_with('x');
  const std::string_view digits = hex ? text.substr(1, 2) : text.substr(0, text.starts_with('0') ? 4 : 3);
  unsigned code = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), code, hex ? 16 : 8);
  if (error == std::errc()) {
    output.append(std::string(1, code == 0 ? '\n' : static_cast<char>(code)));
    return static_cast<std::size_t>(end - text.data());
  }
  if (text.starts_with('n') || text.starts_with('t')) {
    output.append(text[0] == 'n' ? "\n" : "\t");
    return 1;
  }
  output.append("\\");
  return text.starts_with('\\') ? 1 : 0;
}

Word unescaped(const Word& word) {
  Word output;
  const std::string_view text = word.text();
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      at += append_escape(output, text.substr(at + 1));
    } else {
      output.append(text.substr(at, 1), word.piece_at(at));
    }
  }
  return output;
}

Word echoed(std::span<const Word> words) {
  bool escapes = false;
  for (; !words.empty() && has_item("-n -e -E -ne -en", words[0].text()); words = words.subspan(1)) {
    escapes = escapes || mentions(words[0].text(), "e");
  }
  return escapes ? unescaped(join_words(words)) : join_words(words);
}

Word temporary_path(const Call& call) {
  const ProgramArguments& arguments = call.arguments();
  const GivenOption* directory = arguments.find("--tmpdir|-t");
  if (directory == nullptr && !arguments.operands.empty() && arguments.operands[0]->is_known()) {
    return *arguments.operands[0];
  }
  // It is new wherever it lies, so an unknown directory is as good as any.
  const bool is_placed = directory != nullptr && directory->value && directory->value->is_known();
  return Word(is_placed ? *directory->value : Word("/tmp")).append("/tmp.XXXXXXXXXX");
}

Word listed_by_ls(const ProgramArguments& arguments) {
  if (arguments.operands.empty()) return Word("*", Piece::glob);
  Word names;
  for (const Word* operand : arguments.operands) {
    names.append(operand->has(Piece::glob) || arguments.has("-d") ? *operand : some_file()).append("\n");
  }
  return names;
}

Word found_by_search(const ProgramArguments& arguments) {
  if (arguments.operands.size() < 2) return some_file();
  Word names;
  for (const Word* root : std::span(arguments.operands).subspan(1)) {
    names.append(*root).append("/").append(some_file()).append("\n");
  }
  return names;
}

// Some of the names in a list, which is no longer all that a wildcard stands for.
Word some_of(const Word& names) {
  if (!names.has(Piece::glob) && !names.has(Piece::listed)) return unknown_output();
  Word some;
  for (std::size_t at = 0; at < names.text().size(); ++at) {
    if (names.piece_at(at) == Piece::glob) {
      some.append(some_file());
    } else {
      some.append(names.text().substr(at, 1), names.piece_at(at));
    }
  }
  return some;
}

std::optional<Word> path_printed_by(const Call& call) {
  const std::string_view name = call.program().name;
  const ProgramArguments& arguments = call.arguments();
  const Context& context = call.context();
  const std::string& workspace = call.surroundings().place.workspace;
  if (name == "mktemp") return temporary_path(call);
  if (name == "pwd" && context.directory) return Word(*context.directory);
  if (name == "git" && arguments.meet("rev-parse --show-toplevel") && context.directory &&
      !workspace.empty() && is_within(*context.directory, workspace)) {
    return Word(workspace);
  }
  if (name == "basename") return some_file();
  if (arguments.operands.size() != 1) return std::nullopt;
  const Word& operand = *arguments.operands[0];
  if (name == "dirname" && operand.has(Piece::listed)) return Word(operand).append("-parent", Piece::listed);
  if (!operand.is_known()) return std::nullopt;
  if (name == "which" || (name == "command" && arguments.has("-v"))) return Word("/usr/bin/").append(operand);
  const std::optional<std::string> path = path_of(operand, context, call.surroundings());
  if (path && name == "dirname") return Word(parent_path(*path));
  if (path && (name == "realpath" || (name == "readlink" && arguments.has("-f|-m|-e")))) return Word(*path);
  return std::nullopt;
}

Word lines_printed_by(const Call& call) {
  const std::string_view name = call.program().name;
  const ProgramArguments& arguments = call.arguments();
  const std::optional<Word>& input = call.context().input;
  if (name == "echo") return echoed(std::span(call.words()).subspan(1));
  if (name == "ls") return listed_by_ls(arguments);
  if (name == "find") return names_found_by(call);
  if (has_item("fd fdfind", name) || (has_item("grep egrep rg", name) && arguments.has("-l|-L"))) {
    return found_by_search(arguments);
  }
  if (name == "seq" || (name == "git" && arguments.meet("ls-files|diff|grep"))) return some_file();
  if (input && (name == "tee" || (has_item("cat sort uniq tac envsubst", name) &&
                                  (arguments.operands.empty() || arguments.operand(0) == "-")))) {
    return *input;
  }
  if (input && has_item("grep egrep fgrep head tail shuf", name)) return some_of(*input);
  return path_printed_by(call).value_or(unknown_output());
}

}  // namespace

Word formatted(std::span<const Word> words) {
  if (!words.empty() && words[0].text() == "--") words = words.subspan(1);
  if (words.empty()) return {};
  const Word format = unescaped(words[0]);
  const std::string_view text = format.text();
  // The format is used again while arguments are left; a long one only once, which keeps the work linear.
  const bool repeats = text.size() < 64 && mentions(text, "%");
  Word output;
  std::size_t next = 1;
  for (std::size_t first = 0; first != next && (first == 0 || (repeats && next < words.size()));) {
    first = next;
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (text[at] != '%') {
        output.append(text.substr(at, 1), format.piece_at(at));
        continue;
      }
      at = std::min(text.find_first_not_of("-+ #0123456789.", at + 1), text.size() - 1);
      if (text[at] == '%') {
        output.append("%");
      } else if (next < words.size()) {
        output.append(text[at] == 'b' ? unescaped(words[next]) : words[next]);
        ++next;
      }
    }
  }
  return next < words.size() ? output.append(join_words(words.subspan(next))) : output;
}

Word output_of(const Call& call) {
  const std::string_view name = call.program().name;
  if (has_item("cd : true false test [ set export mkdir", name)) return {};
  if (name == "printf") return formatted(std::span(call.words()).subspan(1));
  Word lines = lines_printed_by(call);
  if (!lines.text().ends_with('\n')) lines.append("\n");
  return lines;
}

}  // namespace sbx::judging
