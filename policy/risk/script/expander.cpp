#include "policy/risk/script/expander.hpp"

#include <charconv>
#include <set>

#include "core/base/text.hpp"
#include "policy/risk/script/braces.hpp"
#include "policy/shell/characters.hpp"

namespace sbx::judging {
namespace {

using PartKind = shell::Part::Kind;

constexpr char token_edge = '\x1f';

// Follows each of STARTS with each of ENDS. Where that would be too many, each is used at least once.
template <typename Item, typename Append>
void combine(std::vector<Item>& starts, std::vector<Item> ends, const Append& append) {
  if (ends.size() == 1 && starts.size() == 1) return append(starts[0], std::move(ends[0]));
  constexpr std::size_t most_combinations = 24;
  const std::size_t count = starts.size();
  const bool all = count * ends.size() <= most_combinations;
  const std::size_t wanted = all ? count * ends.size() : std::max(count, ends.size());
  starts.reserve(wanted);
  for (std::size_t i = count; i < wanted; ++i) starts.push_back(starts[i % count]);
  for (std::size_t i = 0; i < wanted; ++i) append(starts[i], Item(ends[all ? i / count : i % ends.size()]));
}

Word tilde(std::string_view user, const Scope& scope) {
  if (user == "+" || user == "-") return scope.get(user == "+" ? "PWD" : "OLDPWD").back();
  return Word(user == "root" ? "/root" : cat("/home/", user));
}

// Quotes make a word even of nothing, except around all the elements of an empty array.
bool holds_its_place(const shell::Part& part) {
  const bool lists = part.kind == PartKind::parameter && (part.text == "@" || part.index);
  return part.quoted && !lists;
}

}  // namespace

bool holds_substitution(const Word& text) {
  for (std::size_t at = 0; (at = text.text().find_first_of("$`", at)) != std::string_view::npos; ++at) {
    const std::string_view rest = text.text().substr(at);
    const bool runs = rest[0] == '`' || rest.starts_with("$(") || rest.starts_with("${");
    if (runs && text.piece_at(at) == Piece::literal) return true;
  }
  return false;
}

Words elements_of(const Word& array) {
  Words elements;
  std::size_t start = 0;
  for (std::size_t at = 0; at <= array.text().size(); ++at) {
    if (at < array.text().size() && array.piece_at(at) != Piece::gap) continue;
    elements.push_back(array.slice(start, at - start));
    start = at + 1;
  }
  return elements;
}

Word array_of(std::span<const Word> elements) {
  Word array;
  for (const Word& element : elements) {
    if (&element != elements.data()) array.append(" ", Piece::gap);
    array.append(element);
  }
  return array;
}

std::vector<Words> Expander::fields(std::span<const shell::Word> words, bool declaration) {
  std::vector<Words> argvs(1);
  argvs[0].reserve(words.size());
  for (const shell::Word& word : words) {
    const bool keeps_empty = std::any_of(word.parts.begin(), word.parts.end(), holds_its_place);
    std::vector<Words> choices;
    const bool assigns = declaration && !word.parts.empty() && mentions(word.parts[0].text, "=");
    for (Word& value : expand(word, !assigns)) {
      choices.push_back(assigns ? Words{std::move(value)} : fields_of(std::move(value), keeps_empty));
    }
    combine(argvs, std::move(choices), [this](Words& argv, Words more) {
      if (budget_.spend(more.size())) std::move(more.begin(), more.end(), std::back_inserter(argv));
    });
  }
  return argvs;
}

Words Expander::fields_of(Word word, bool keeps_empty) {
  Words fields;
  if (word.has(Piece::brace)) word = array_of(expand_braces(word, budget_));
  if (word.has(Piece::gap)) {
    fields = elements_of(word);
    std::erase_if(fields, [](const Word& field) { return field.text().empty(); });
  } else if (keeps_empty || !word.text().empty()) {
    fields.push_back(std::move(word));
  }
  return fields;
}

Values Expander::expand(const shell::Word& word, bool splitting) {
  if (word.parts.size() == 1) return expand(word.parts[0], splitting);
  Values values(1);
  for (const shell::Part& part : word.parts) {
    combine(values, expand(part, splitting), [this](Word& start, const Word& end) {
      if (budget_.spend(end.text().size())) start.append(end);
    });
  }
  return values;
}

Values Expander::expand(const shell::Part& part, bool splitting) {
  const bool live = splitting && !part.quoted;
  Values values;
  ++depth_;
  switch (part.kind) {
    case PartKind::literal:
      values.push_back(literal(part.text, live));
      break;
    case PartKind::tilde:
      values = part.text.empty() ? scope_.get("HOME") : Values{tilde(part.text, scope_)};
      break;
    case PartKind::parameter:
      values = parameter(part, splitting);
      break;
    case PartKind::command:
    case PartKind::process:
      values.push_back(live ? split(substitute_(part)) : substitute_(part));
      break;
    case PartKind::arithmetic:
      for (const shell::Word& word : part.words) calculate(word);
      values.emplace_back("$((...))", Piece::listed);
      break;
    case PartKind::array:
      for (const Words& elements : fields(part.words)) {
        for (const Word& element : elements) {
          const std::size_t key_end = element.text().rfind("]=");
          if (element.text().starts_with('[') && key_end != std::string_view::npos)
            search_name(element.slice(0, key_end + 1));
        }
        values.push_back(array_of(elements));
      }
      break;
  }
  --depth_;
  return values;
}

Word Expander::literal(std::string_view text, bool live) const {
  const std::string_view special = live ? "\x1f*?[{,}" : "\x1f";
  const bool has_class = live && mentions(text, "]");
  Word word;
  for (std::size_t at = 0; (at = text.find_first_of(special)) != std::string_view::npos;) {
    word.append(text.substr(0, at));
    text.remove_prefix(at);
    std::size_t index = 0;
    std::size_t length = 1;
    if (text[0] == token_edge) {
      const char* const end = std::from_chars(text.data() + 1, text.data() + text.size(), index).ptr;
      length = static_cast<std::size_t>(end - text.data());
      if (length > 1 && text.substr(length).starts_with(token_edge) && index < embedded_.size()) {
        word.append(embedded_[index]);
        ++length;
      } else {
        word.append(text.substr(0, length));
      }
    } else if (text[0] == '*' || text[0] == '?' || text[0] == '[') {
      word.append(text.substr(0, 1), text[0] != '[' || has_class ? Piece::glob : Piece::literal);
    } else {
      word.append(text.substr(0, 1), Piece::brace);
      // The parser sees a tilde only at the start of a word, where this one will be.
      if (text[0] != '}' && word.piece_at(0) == Piece::brace && text.substr(1).starts_with('~')) {
        word.append("~", Piece::home);
        ++length;
      }
    }
    text.remove_prefix(length);
  }
  word.append(text);
  return word;
}

// What an unquoted expansion undergoes.
Word Expander::split(const Word& value) const {
  std::string separators;
  for (const Word& choice : scope_.get("IFS"))
    separators += choice.is_known() ? choice.text().substr(0, 16) : " \t\n";
  Word result;
  for (std::size_t at = 0; at < value.text().size(); ++at) {
    const char c = value.text()[at];
    Piece piece = value.piece_at(at);
    if (piece == Piece::literal && (c == '*' || c == '?')) piece = Piece::glob;
    if (piece == Piece::literal && contains(separators, c)) piece = Piece::gap;
    result.append(value.text().substr(at, 1), piece);
  }
  return result;
}

void Expander::calculate(const shell::Word& word) {
  for (const Word& expression : values(word)) calculate(expression);
}

void Expander::search_arithmetic(const Word& expression) {
  std::set<std::string> seen;
  for (Words pending{expression}; !pending.empty() && budget_.spend(1);) {
    const Word next = std::move(pending.back());
    pending.pop_back();
    const std::string_view text = next.text();
    if (holds_substitution(next.slice(text.find('[')))) evaluate_(next);
    for (std::size_t at = 0; at < text.size(); ++at) {
      const std::size_t start = at;
      while (at < text.size() && shell::continues_name(text[at]) && next.piece_at(at) == Piece::literal) ++at;
      if (at == start || shell::is_digit(text[start])) continue;
      const auto [name, is_new] = seen.emplace(text.substr(start, at - start));
      if (is_new) std::ranges::move(scope_.get(*name), std::back_inserter(pending));
    }
  }
}

void Expander::calculate(const Word& expression) {
  search_arithmetic(expression);
  const std::string_view text = expression.text();
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t start = at;
    while (at < text.size() && shell::continues_name(text[at])) ++at;
    if (at == start || shell::is_digit(text[start])) continue;
    const std::string_view after = trim(text.substr(at, 8));
    const std::string_view before =
        trim(text.substr(0, start).substr(start - std::min<std::size_t>(start, 8)));
    const std::size_t equals = after.find_first_not_of("+-*/%&|^");
    const bool assigns = equals != std::string_view::npos && after[equals] == '=' && !after.starts_with("==");
    if (assigns || after.starts_with("++") || after.starts_with("--") || before.ends_with("++") ||
        before.ends_with("--")) {
      scope_.assign(text.substr(start, at - start), {Word("$((...))", Piece::listed)});
    }
  }
}

std::string Expander::embed(const Word& text) {
  std::string source;
  const std::size_t size = text.text().size();
  for (std::size_t at = 0; at < size;) {
    const std::size_t start = at;
    const Piece piece = text.piece_at(at);
    while (at < size && text.piece_at(at) == piece) ++at;
    if (piece < Piece::home) {
      source += text.text().substr(start, at - start);
      continue;
    }
    // Equal pieces get the same token, so that a loop which reads them again comes to rest.
    Word run = text.slice(start, at - start);
    const auto recent = embedded_.end() - std::min<std::ptrdiff_t>(std::ssize(embedded_), 32);
    const auto index = static_cast<std::size_t>(std::find(recent, embedded_.end(), run) - embedded_.begin());
    if (index == embedded_.size()) embedded_.push_back(std::move(run));
    source += cat(token_edge, index, token_edge);
  }
  return source;
}

}  // namespace sbx::judging
