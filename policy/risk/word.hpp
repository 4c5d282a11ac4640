#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sbx::judging {

// What a stretch of a word stands for.
enum class Piece : char {
  literal,
  glob,     // wildcards that the shell expands
  brace,    // the punctuation of {a,b}, until it is expanded
  gap,      // what parts an array's elements, or a word that is yet to be split
  home,     // ~ or $HOME
  listed,   // some name or number, such as find or xargs supplies
  unknown,  // a variable or a substitution
  fetched,  // the output of a download or of a decoder
};

// One word of a command, quotes removed. What cannot be known stays as written, and is marked.
class Word {
 public:
  Word() = default;
  explicit Word(std::string_view text, Piece piece = Piece::literal) { append(text, piece); }
  // No shell expands an argv, but whoever writes ~ or * in one means what a shell would.
  static Word from_argument(std::string_view argument);

  Word& append(std::string_view text, Piece piece = Piece::literal);
  Word& append(const Word& other);
  Word slice(std::size_t from, std::size_t length = std::string::npos) const;
  Word replacing(std::string_view placeholder, const Word& replacement) const;
  Word remarked(Piece from, Piece to) const;
  bool operator==(const Word&) const = default;

  std::string_view text() const { return text_; }
  Piece piece_at(std::size_t offset) const { return static_cast<Piece>(pieces_[offset]); }
  bool has(Piece piece) const { return pieces_.find(static_cast<char>(piece)) != std::string::npos; }
  bool is_known() const { return !has(Piece::listed) && !has(Piece::unknown) && !has(Piece::fetched); }

 private:
  std::string text_;
  std::string pieces_;  // a Piece for each byte of the text
};

using Words = std::vector<Word>;

// With spaces between, as eval and ssh join their arguments.
Word join_words(std::span<const Word> words);
// At blanks and line ends.
Words split_at_blanks(const Word& text);
// For people: quoted, on one line, and cut at a word's end if long.
std::string describe_words(std::span<const Word> words);

}  // namespace sbx::judging
