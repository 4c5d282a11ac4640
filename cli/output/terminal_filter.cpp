#include "cli/output/terminal_filter.hpp"

#include <charconv>
#include <utility>

#include "core/base/escape.hpp"

namespace sbx {
namespace {

constexpr char escape_byte = '\x1b';
constexpr std::size_t longest_parameters = 64;

bool is_plain_ascii(char c) { return c >= ' ' && c <= '~'; }
bool is_beyond_ascii(char c) { return static_cast<unsigned char>(c) >= 0x80; }

}  // namespace

std::string TerminalFilter::feed(std::string_view bytes) {
  const std::string input = std::exchange(cut_character_, {}).append(bytes);
  for (std::string_view rest = input; !rest.empty();) {
    const char c = rest[0];
    std::size_t length = 1;
    if (!is_plain_ascii(c) && !is_beyond_ascii(c)) {
      take_control(c);
    } else if (state_ == State::control_sequence && is_plain_ascii(c)) {
      take_in_sequence(c);
    } else if ((state_ == State::escape || state_ == State::escape_intermediate) && is_plain_ascii(c)) {
      take_in_escape(c);
    } else if (state_ != State::control_string) {
      state_ = State::text;
      if (utf8_length(rest) == 0 && rest.size() < 4 && std::ranges::all_of(rest, is_beyond_ascii)) {
        cut_character_ = rest;
        break;
      }
      length = std::max<std::size_t>(utf8_length(rest), 1);
      result_ += printable(rest.substr(0, length));
      is_in_line_ = true;
    }
    rest.remove_prefix(length);
  }
  return std::exchange(result_, {});
}

std::string TerminalFilter::finish() {
  std::string text = printable(cut_character_);
  const std::size_t lines = lines_below_ + (is_in_line_ || !text.empty() ? 1 : 0);
  if (is_styled_) text += "\x1b[0m";
  return text.append(lines, '\n');
}

// A terminal reads a control string to its terminator. Ending it with the line too keeps a stray opening
// from hiding all that follows.
void TerminalFilter::take_control(char c) {
  if (c == escape_byte) {
    state_ = State::escape;
    return;
  }
  state_ = State::text;
  if (!mentions("\n\r\t\b", {&c, 1})) return;
  result_ += c;
  if (c != '\n') return;
  is_in_line_ = false;
  ++lines_above_;
  if (lines_below_ > 0) --lines_below_;
}

void TerminalFilter::take_in_escape(char c) {
  const bool is_first = state_ == State::escape;
  if (is_first && c == '[') {
    state_ = State::control_sequence;
    parameters_.clear();
    return;
  }
  has_left_out_ = true;
  if (is_first && mentions("]PX^_k", {&c, 1})) {
    state_ = State::control_string;
  } else {
    state_ = c < '0' ? State::escape_intermediate : State::text;
  }
}

void TerminalFilter::take_in_sequence(char c) {
  if (c >= '@') {
    state_ = State::text;
    end_sequence(c);
  } else if (parameters_.size() <= longest_parameters) {
    parameters_ += c;
  }
}

void TerminalFilter::end_sequence(char final) {
  const std::string_view allowed = final == 'm' ? "0123456789;:" : "0123456789";
  const bool is_simple =
      parameters_.size() <= longest_parameters && parameters_.find_first_not_of(allowed) == std::string::npos;
  const bool erases_below = final == 'J' && (parameters_.empty() || parameters_ == "0");
  if (is_simple && mentions("ABEF", {&final, 1})) {
    move_between_lines(final);
  } else if (is_simple && (mentions("mCDGKX", {&final, 1}) || erases_below)) {
    result_ += cat("\x1b[", parameters_, final);
    is_styled_ = is_styled_ || final == 'm';
  } else {
    has_left_out_ = true;
  }
}

void TerminalFilter::move_between_lines(char final) {
  const bool is_up = final == 'A' || final == 'F';
  std::size_t& ahead = is_up ? lines_above_ : lines_below_;
  std::size_t& behind = is_up ? lines_below_ : lines_above_;
  std::size_t wanted = 1;
  std::from_chars(parameters_.data(), parameters_.data() + parameters_.size(), wanted);
  const std::size_t lines = std::min(std::max<std::size_t>(wanted, 1), ahead);
  ahead -= lines;
  behind += lines;
  if (lines > 0) result_ += cat("\x1b[", lines, final);
}

}  // namespace sbx
