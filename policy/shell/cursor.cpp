#include "policy/shell/cursor.hpp"

#include <algorithm>

namespace sbx::shell {

bool Cursor::accept(std::string_view token) {
  std::size_t place = position_;
  for (const char c : token) {
    place = past_continuations(place);
    if (at(place++) != c) return false;
  }
  position_ = place;
  return true;
}

bool Cursor::accept_word(std::string_view token) {
  const std::size_t start = position_;
  if (accept(token) && at_word_end()) return true;
  position_ = start;
  return false;
}

bool Cursor::at_word_end() const {
  const char c = peek(0);
  return c == end_of_text || (metacharacters.has(c) && !at_process_substitution());
}

std::string Cursor::take_while(bool (*wanted)(char)) {
  std::string taken;
  while (wanted(peek(0))) taken += take();
  return taken;
}

void Cursor::skip_blanks() {
  while (peek() == ' ' || peek() == '\t') ++position_;
  if (peek() == '#') position_ = std::min(text_.find('\n', position_), text_.size());
}

std::size_t Cursor::offset_of(std::size_t position) const {
  for (const Cursor* cursor = this; cursor != nullptr; cursor = cursor->outer_) {
    const std::vector<std::size_t>& gaps = cursor->excerpt_->gaps;
    // A gap belongs to the byte after it, as the backslash in \$ does.
    position +=
        cursor->excerpt_->begin + (std::lower_bound(gaps.begin(), gaps.end(), position) - gaps.begin());
  }
  return position;
}

}  // namespace sbx::shell
