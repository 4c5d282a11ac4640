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
