#include "core/redact/stream_redactor.hpp"

#include "core/redact/spans.hpp"

namespace sbx {
namespace {

// A line longer than the window is searched in overlapping parts.
constexpr std::size_t window_size = 16384;
constexpr std::size_t window_lookahead = 4096;
constexpr std::size_t window_lookbehind = 1024;
// An unfinished line is searched anew as it grows, which stays cheap only while it is short.
constexpr std::size_t longest_prompt = 512;
// Headers such as Proc-Type may come before a key's material, and a short last line after it.
constexpr int lines_before_key = 6;
constexpr int lines_after_key = 2;

bool is_continuation_byte(char c) { return (static_cast<unsigned char>(c) & 0xc0U) == 0x80U; }

// END, or the start of the character that it would cut.
std::size_t character_boundary(std::string_view text, std::size_t end) {
  for (std::size_t back = 1; back <= 3 && back <= end; ++back) {
    if (is_continuation_byte(text[end - back])) continue;
    const auto lead = static_cast<unsigned char>(text[end - back]);
    const bool is_cut = lead >= 0xf0 || (lead >= 0xe0 && back < 3) || (lead >= 0xc0 && back < 2);
    return is_cut ? end - back : end;
  }
  return end;
}

// What progress bars are drawn with. No token begins so, and a named value that does is known at once.
bool is_ornament(char c) { return static_cast<unsigned char>(c) >= 0x80 || ascii::is_one_of(c, ".#*>?!|\b"); }

}  // namespace

StreamRedactor::ValueSearch::ValueSearch(std::string text) : value(std::move(text)), borders(value.size()) {
  for (std::size_t at = 1, length = 0; at < value.size(); ++at) {
    while (length > 0 && value[at] != value[length]) length = borders[length - 1];
    if (value[at] == value[length]) ++length;
    borders[at] = length;
  }
}

bool StreamRedactor::ValueSearch::advance(char c) {
  while (matched > 0 && c != value[matched]) matched = borders[matched - 1];
  if (c == value[matched]) ++matched;
  if (matched < value.size()) return false;
  matched = 0;
  return true;
}

StreamRedactor::StreamRedactor(const Redactor& redactor) : redactor_(redactor) {
  for (const std::string& value : redactor.known_values_) {
    values_.emplace_back(value);
    // As a terminal passes it on.
    if (mentions(value, "\n")) values_.emplace_back(replace_all(value, "\n", "\r\n"));
  }
}

Redacted StreamRedactor::feed(std::string_view bytes) {
  const std::size_t from = held_.size();
  held_ += bytes;
  is_secret_.resize(held_.size());
  search_values(from);
  search_lines(from);
  settle_unfinished_line();
  std::size_t end = settled_;
  for (const ValueSearch& search : values_) end = std::min(end, held_.size() - search.matched);
  return release(std::max(released_, character_boundary(held_, end)));
}

Redacted StreamRedactor::finish() {
  end_line(held_.size(), held_.size());
  for (ValueSearch& search : values_) search.matched = 0;
  return release(held_.size());
}

void StreamRedactor::mask(std::size_t begin, std::size_t end) {
  if (begin < end) is_secret_.replace(begin, end - begin, end - begin, 1);
}

void StreamRedactor::search_values(std::size_t from) {
  for (ValueSearch& search : values_) {
    for (std::size_t at = from; at < held_.size(); ++at) {
      if (search.matched == 0) at = held_.find(search.value[0], at);
      if (at == std::string::npos) break;
      if (search.advance(held_[at])) mask(at + 1 - search.value.size(), at + 1);
    }
  }
}

void StreamRedactor::search_lines(std::size_t from) {
  for (std::size_t at = from; at < held_.size(); ++at) {
    if (held_[at] == '\n' || held_[at] == '\r') {
      end_line(at, at + 1);
    } else if (at + 1 - line_begin_ == window_size) {
      slide_window();
    }
  }
}

void StreamRedactor::mask_secrets(std::string_view line, std::size_t beginning_before) {
  if (secret_runs_on_) return mask(settled_, line_begin_ + line.size());
  for (const Span& secret : redactor_.recognised_in(line)) {
    if (secret.begin >= beginning_before) break;
    mask(std::max(settled_, line_begin_ + secret.begin), line_begin_ + secret.end);
    secret_runs_on_ = secret.end == window_size;
  }
}

void StreamRedactor::end_line(std::size_t end, std::size_t next) {
  const std::string_view line = std::string_view(held_).substr(line_begin_, end - line_begin_);
  if (!line.empty()) mask_secrets(line, line.size());
  if (const Span part = line_is_long_ ? Span() : blocks_.take(line); part.end > 0)
    mask(std::max(settled_, line_begin_ + part.begin), line_begin_ + part.end);
  follow_private_key(line, next);
  line_begin_ = settled_ = next;
  line_is_long_ = secret_runs_on_ = false;
}

void StreamRedactor::slide_window() {
  const std::string_view window = std::string_view(held_).substr(line_begin_, window_size);
  mask_secrets(window, window_size - window_lookahead);
  if (key_lines_left_ > 0) follow_private_key(window, line_begin_ + window_size);
  settled_ = line_begin_ + window_size - window_lookahead;
  line_begin_ = settled_ - window_lookbehind;
  line_is_long_ = true;
}

// A key's lines go whole, whatever a diff or a logger has put before them. Its first line alone, as grep
// prints it, costs nothing of what follows.
void StreamRedactor::follow_private_key(std::string_view line, std::size_t next) {
  if (key_lines_left_ > 0) {
    if (const std::size_t closing = line.find(private_key_closing); closing != std::string_view::npos) {
      mask(settled_, line_begin_ + closing);
      key_lines_left_ = 0;
    } else if (holds_key_material(line)) {
      key_has_begun_ = true;
      key_lines_left_ = lines_after_key;
    } else if (!line.empty()) {
      --key_lines_left_;
    }
    if (key_lines_left_ > 0 && key_has_begun_) mask(settled_, next);
  }
  if (leaves_private_key_open(line)) {
    key_lines_left_ = lines_before_key;
    key_has_begun_ = false;
  }
}

void StreamRedactor::settle_unfinished_line() {
  const std::string_view line = std::string_view(held_).substr(line_begin_);
  if (line.size() > longest_prompt || line_is_long_ || key_lines_left_ > 0 || blocks_.is_open()) return;
  if (!redactor_.patterns_.empty()) return;
  const std::size_t last_word = line.find_last_of(" \t") + 1;
  // What seems to start a block of YAML may yet turn out to be the value itself.
  const std::size_t bar = line.find_last_of("|>");
  const std::size_t block =
      bar != std::string_view::npos && mentions(line, ":") && starts_block_scalar(line.substr(bar))
          ? bar
          : std::string_view::npos;
  const std::size_t length = std::min(
      {ascii::skip(line, last_word, is_ornament), line.find("-----BEGIN"), after_printer(line, 0), block});
  if (line_begin_ + length <= settled_) return;
  for (const Span& secret : redactor_.recognised_in(line))
    mask(std::max(settled_, line_begin_ + secret.begin), line_begin_ + std::min(secret.end, length));
  settled_ = line_begin_ + length;
}

Redacted StreamRedactor::release(std::size_t end) {
  std::string text;
  const std::string_view flags = std::string_view(is_secret_).substr(0, end);
  while (released_ < end) {
    const bool secret = flags[released_] != 0;
    const std::size_t run_end = std::min(flags.find(secret ? '\0' : '\1', released_), end);
    if (!secret) text.append(held_, released_, run_end - released_);
    if (secret && !after_mark_) text += redaction_mark;
    after_mark_ = secret;
    released_ = run_end;
  }
  const std::size_t done = std::min(released_, line_begin_);
  held_.erase(0, done);
  is_secret_.erase(0, done);
  line_begin_ -= done;
  settled_ -= done;
  released_ -= done;
  return Redacted(std::move(text));
}

}  // namespace sbx
