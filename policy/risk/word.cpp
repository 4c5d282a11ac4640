#include "policy/risk/word.hpp"

#include "core/base/escape.hpp"

namespace sbx::judging {

Word Word::from_argument(std::string_view argument) {
  Word word(argument);
  for (std::size_t at = argument.find('*'); at != std::string_view::npos; at = argument.find('*', at + 1)) {
    word.pieces_[at] = static_cast<char>(Piece::glob);
  }
  if (argument == "~" || argument.starts_with("~/")) word.pieces_[0] = static_cast<char>(Piece::home);
  return word;
}

Word& Word::append(std::string_view text, Piece piece) {
  text_ += text;
  pieces_.append(text.size(), static_cast<char>(piece));
  return *this;
}

Word& Word::append(const Word& other) {
  text_ += other.text_;
  pieces_ += other.pieces_;
  return *this;
}

Word Word::slice(std::size_t from, std::size_t length) const {
  Word part;
  if (from >= text_.size()) return part;
  part.text_ = text_.substr(from, length);
  part.pieces_ = pieces_.substr(from, length);
  return part;
}

Word Word::replacing(std::string_view placeholder, const Word& replacement) const {
  if (placeholder.empty()) return *this;
  Word result;
  std::size_t from = 0;
  for (std::size_t at = text_.find(placeholder); at != std::string::npos;
       at = text_.find(placeholder, at + 1)) {
    // What was put in before stays, or nested wrappers could double the word each time.
    if (at < from || piece_at(at) >= Piece::listed) continue;
    result.append(slice(from, at - from)).append(replacement);
    from = at + placeholder.size();
  }
  return result.append(slice(from));
}

Word Word::remarked(Piece from, Piece to) const {
  Word word = *this;
  std::replace(word.pieces_.begin(), word.pieces_.end(), static_cast<char>(from), static_cast<char>(to));
  return word;
}

Words split_at_blanks(const Word& text) {
  constexpr std::string_view blanks = " \t\n";
  Words words;
  for (std::size_t at = 0; (at = text.text().find_first_not_of(blanks, at)) != std::string_view::npos;) {
    const std::size_t end = text.text().find_first_of(blanks, at);
    words.push_back(text.slice(at, end - at));
    at = end;
  }
  return words;
}

Word join_words(std::span<const Word> words) {
  Word line;
  for (const Word& word : words) {
    if (&word != words.data()) line.append(" ");
    line.append(word);
  }
  return line;
}

std::string describe_words(std::span<const Word> words) {
  // Cutting inside a word could leave part of a secret that no redaction pattern would find.
  constexpr std::size_t enough = 400;
  std::string text;
  for (const Word& word : words) {
    if (text.size() > enough) return text + " ...";
    if (!text.empty()) text += ' ';
    const bool expands = !word.is_known() || word.has(Piece::home) || word.has(Piece::glob);
    text += expands ? printable(word.text()) : shell_quote(word.text());
  }
  return text;
}

}  // namespace sbx::judging
