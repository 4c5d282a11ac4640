#include <utility>

#include "policy/risk/hazards.hpp"
#include "policy/risk/rules/areas.hpp"
#include "policy/risk/word_list.hpp"

namespace sbx::judging {
namespace {

constexpr std::string_view narrowing_tests =
    "-name -iname -path -ipath -wholename -iwholename -regex -iregex -lname -ilname -newer -anewer -cnewer "
    "-mtime -atime -ctime -mmin -amin -cmin -size -perm -user -group -uid -gid -inum -samefile -links -xtype "
    "-used";
constexpr std::string_view narrowing_flags = "-empty -nouser -nogroup -executable";
constexpr std::string_view key_names = "id_rsa id_rsa* id_ed25519 id_ed25519* id_* credentials .netrc";
constexpr std::string_view other_valued_words = "-type -maxdepth -mindepth -printf -regextype -fstype";

// What a search below ROOT finds: some of its files, or all of them.
Word found_below(Word root, bool narrowed) {
  return narrowed ? root.append("/").append("{}", Piece::listed) : root.append("/").append("**", Piece::glob);
}

// Runs COMMAND on what is found. Only the first {} stands for every root, which keeps the work linear.
void run_on_found(Call& call, std::span<const Word> command, const Words& found) {
  Words words;
  bool expanded = false;
  for (const Word& word : command) {
    if (word.text() == "{}" && !expanded) {
      words.insert(words.end(), found.begin(), found.end());
      expanded = true;
    } else {
      words.push_back(word.replacing("{}", Word("{}", Piece::listed)));
    }
  }
  call.run(std::move(words), static_cast<std::size_t>(command.data() - call.words().data()));
}

// The words from the start of REST to the end of a -exec.
std::span<const Word> up_to_terminator(std::span<const Word> rest) {
  for (std::size_t i = 0; i < rest.size(); ++i) {
    if (rest[i].text() == ";" || (rest[i].text() == "+" && i > 0 && rest[i - 1].text() == "{}")) {
      return rest.first(i);
    }
  }
  return rest;
}

// Removes the leading options and the starting points from REST, and returns the latter.
Words take_roots(std::span<const Word>& rest) {
  Words roots;
  for (; !rest.empty(); rest = rest.subspan(1)) {
    const std::string_view text = rest[0].text();
    if (has_item("-H -L -P -O1 -O2 -O3 --", text)) continue;
    if (text.starts_with('-') || text == "(" || text == "!") break;
    roots.push_back(rest[0]);
  }
  if (roots.empty()) roots.emplace_back(".");
  return roots;
}

Words all_found(const Words& roots, bool narrowed) {
  Words found;
  for (const Word& root : roots) found.push_back(found_below(root, narrowed));
  return found;
}

bool is_narrowing_test(std::string_view word) {
  return has_item(narrowing_tests, word) || word.starts_with("-newer");
}

// Whether an expression, as far as it has been read, picks a few files. A negated test picks most, and -o
// begins anew.
class Narrowing {
 public:
  void read(std::string_view word, std::string_view next) {
    const bool is_negated = std::exchange(follows_not_, word == "!" || word == "-not") || negated_groups_ > 0;
    if (word == "(" && is_negated) ++negated_groups_;
    if (word == ")" && negated_groups_ > 0) --negated_groups_;
    if (is_negated) return;
    if (word == "-o" || word == "-or") holds_ = false;
    if (has_item(narrowing_flags, word) || (is_narrowing_test(word) && !next.empty() && next != "*"))
      holds_ = true;
  }
  bool holds() const { return holds_; }

 private:
  bool holds_ = false, follows_not_ = false;
  int negated_groups_ = 0;
};

std::string_view text_after(std::span<const Word> words, std::size_t index) {
  return index + 1 < words.size() ? words[index + 1].text() : "";
}

}  // namespace

void inspect_find(Call& call) {
  std::span<const Word> rest = std::span(call.words()).subspan(1);
  const Words roots = take_roots(rest);
  // A test narrows only the actions after it. Past this many actions, the worst root stands for all.
  int actions_left = 8;
  Narrowing narrowing;
  bool seeks_keys = false;
  const auto found = [&] {
    return --actions_left >= 0 ? all_found(roots, narrowing.holds())
                               : all_found({Word("/")}, narrowing.holds());
  };
  for (std::size_t i = 0; i < rest.size(); ++i) {
    const std::string_view text = rest[i].text();
    narrowing.read(text, text_after(rest, i));
    if (is_narrowing_test(text)) {
      seeks_keys = seeks_keys || (i + 1 < rest.size() && has_item(key_names, rest[i + 1].text()));
      ++i;
    } else if (has_item(other_valued_words, text)) {
      ++i;
    } else if (text == "-delete") {
      for (const Word& word : found()) call.use(Role::erase, word);
    } else if (has_item("-fprint -fprint0 -fprintf -fls", text) && i + 1 < rest.size()) {
      call.use(Role::replace, rest[++i]);
    } else if (has_item("-exec -execdir -ok -okdir", text)) {
      const std::span<const Word> command = up_to_terminator(rest.subspan(i + 1));
      run_on_found(call, command, found());
      i += command.size() + 1;
    }
  }
  if (seeks_keys && !call.inner_commands().empty()) {
    for (const Word& root : roots) call.use(Role::search, root);
  }
}

Word names_found_by(const Call& call) {
  std::span<const Word> rest = std::span(call.words()).subspan(1);
  const Words roots = take_roots(rest);
  Narrowing narrowing;
  for (std::size_t i = 0; i < rest.size(); ++i) {
    const std::string_view text = rest[i].text();
    if (text == "-printf") return Word("$(find)", Piece::unknown);
    narrowing.read(text, text_after(rest, i));
  }
  Word names;
  for (const Word& found : all_found(roots, narrowing.holds())) names.append(found).append("\n");
  return names;
}

void inspect_fd(Call& call) {
  const ProgramArguments& arguments = call.arguments();
  const GivenOption* exec = arguments.find("--exec|--exec-batch");
  if (exec == nullptr || !exec->value) return;
  // The operands are the pattern, the roots, and then the command's own arguments.
  const std::size_t before = exec->operands_before;
  const bool narrowed =
      arguments.has("--extension") || (before > 0 && !has_item(". .*", arguments.operand(0)));
  Words roots;
  for (std::size_t i = 1; i < before; ++i) roots.push_back(*arguments.operands[i]);
  if (roots.empty()) roots.emplace_back(".");

  Words words{*exec->value};
  for (std::size_t i = before; i < arguments.operands.size(); ++i) {
    // More options, and more commands, may follow a semicolon.
    if (arguments.operand(i) == ";" && i + 1 < arguments.operands.size()) call.note(hazard::runs_code);
    if (arguments.operand(i) != "{}") words.push_back(*arguments.operands[i]);
  }
  for (Word& word : all_found(roots, narrowed)) words.push_back(std::move(word));
  call.run(std::move(words));
}

}  // namespace sbx::judging
