#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policy/shell/characters.hpp"

namespace sbx::shell {

// A stretch of text that bash takes bytes out of before reading it, such as the tabs under <<-.
struct Excerpt {
  // Where it starts in the text it came from.
  std::size_t begin = 0;
  std::string text;
  // For each byte taken out, the position in `text` of the byte after it.
  std::vector<std::size_t> gaps;

  void drop(std::size_t count) { gaps.insert(gaps.end(), count, text.size()); }
};

// A position in the script or in an excerpt. It passes over line continuations, except in `rest` and `jump`.
class Cursor {
 public:
  // OUTER is the cursor that EXCERPT came from, or null for the whole script. Both must outlive this one.
  Cursor(const Excerpt& excerpt, const Cursor* outer)
      : text_(excerpt.text), excerpt_(&excerpt), outer_(outer) {}

  std::size_t position() const { return position_; }
  std::string_view rest() const { return text_.substr(position_); }
  std::string_view since(std::size_t start) const { return text_.substr(start, position_ - start); }
  void jump(std::size_t count) { position_ += count; }
  void move_to(std::size_t position) { position_ = position; }
  void move_to_end() { position_ = text_.size(); }

  char peek() {
    position_ = past_continuations(position_);
    return at(position_);
  }

  char peek(std::size_t ahead) const {
    std::size_t place = past_continuations(position_);
    for (; ahead > 0; --ahead) place = past_continuations(place + 1);
    return at(place);
  }

  char take() {
    const char c = peek();
    if (c != end_of_text) ++position_;
    return c;
  }

  bool accept(char c) {
    if (peek() != c) return false;
    ++position_;
    return true;
  }

  bool accept(std::string_view token);
  // Takes TOKEN only where it is a whole unquoted word.
  bool accept_word(std::string_view token);
  bool at_word(std::string_view token) const { return Cursor(*this).accept_word(token); }
  bool at_process_substitution() const { return (peek(0) == '<' || peek(0) == '>') && peek(1) == '('; }
  bool at_word_end() const;
  std::string take_while(bool (*wanted)(char));
  // Also skips a comment, up to its newline.
  void skip_blanks();

  // Where the current position, or another, lies in the script.
  std::size_t offset() const { return offset_of(position_); }
  std::size_t offset_of(std::size_t position) const;

 private:
  char at(std::size_t place) const { return place < text_.size() ? text_[place] : end_of_text; }

  std::size_t past_continuations(std::size_t place) const {
    while (at(place) == '\\' && at(place + 1) == '\n') place += 2;
    return place;
  }

  std::string_view text_;
  const Excerpt* excerpt_;
  const Cursor* outer_;
  std::size_t position_ = 0;
};

}  // namespace sbx::shell
