#pragma once

#include <string>
#include <string_view>

namespace sbx {

// Makes another program's output safe for a terminal, piece by piece. Text, colours, erasing, and movement
// within the lines that it has itself written get through. All other controls and sequences are left out:
// titles, links, the clipboard, queries, modes, and whatever reaches the rest of the screen.
class TerminalFilter {
 public:
  std::string feed(std::string_view bytes);
  // Leaves the terminal in its plain style, at the start of a line below the output.
  std::string finish();

  bool has_left_out_any() const { return has_left_out_; }

 private:
  enum class State { text, escape, escape_intermediate, control_sequence, control_string };

  void take_control(char c);
  void take_in_escape(char c);
  void take_in_sequence(char c);
  void end_sequence(char final);
  void move_between_lines(char final);

  State state_ = State::text;
  std::string result_;
  std::string parameters_;
  std::string cut_character_;
  std::size_t lines_above_ = 0;
  std::size_t lines_below_ = 0;
  bool is_in_line_ = false;
  bool is_styled_ = false;
  bool has_left_out_ = false;
};

}  // namespace sbx
