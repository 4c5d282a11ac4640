#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/redact/redactor.hpp"

namespace sbx {

// Redacts text that arrives in pieces. Put together, what it returns is the same wherever the pieces were
// cut, and no part of it ends inside a UTF-8 character.
//
// It holds back only what may yet turn out to be a secret: the last word of an unfinished line (all after an
// `echo` or `printf`; all of the line if it is long, or if there are patterns), and the beginning of one of
// the caller's values. That is at most 16 KiB, or the longest such value.
class StreamRedactor {
 public:
  // REDACTOR must outlive this.
  explicit StreamRedactor(const Redactor& redactor);

  Redacted feed(std::string_view bytes);
  // What was still held back when the stream ended.
  Redacted finish();

 private:
  // Follows one of the caller's values across pieces and lines, by the Knuth-Morris-Pratt method.
  struct ValueSearch {
    explicit ValueSearch(std::string text);
    // Whether C completes the value.
    bool advance(char c);

    std::string value;
    std::vector<std::size_t> borders;
    std::size_t matched = 0;
  };

  void mask(std::size_t begin, std::size_t end);
  void search_values(std::size_t from);
  void search_lines(std::size_t from);
  void mask_secrets(std::string_view line, std::size_t beginning_before);
  void end_line(std::size_t end, std::size_t next);
  void slide_window();
  void follow_private_key(std::string_view line, std::size_t next);
  void settle_unfinished_line();
  Redacted release(std::size_t end);

  const Redactor& redactor_;
  std::vector<ValueSearch> values_;
  SecretBlocks blocks_;

  std::string held_;
  std::string is_secret_;  // for each byte held
  // Positions in held_.
  std::size_t line_begin_ = 0;
  std::size_t settled_ = 0;  // the rest of the line cannot make a secret of anything before this
  std::size_t released_ = 0;

  bool after_mark_ = false;
  bool line_is_long_ = false;
  bool secret_runs_on_ = false;  // past the window, so it takes the rest of the line
  int key_lines_left_ = 0;       // above 0 in a private key: the lines that may yet pass without key material
  bool key_has_begun_ = false;
};

}  // namespace sbx
