#include "cli/mcp/capture.hpp"

#include "core/base/escape.hpp"

namespace sbx::mcp {
namespace {

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

std::size_t start_of_character(std::string_view text, std::size_t at) {
  while (at > 0 && at < text.size() && continues_character(text[at])) --at;
  return at;
}

}  // namespace

void Capture::append(std::string_view bytes) {
  total_ += bytes.size();
  const std::string_view first = bytes.substr(0, kept_ - head_.size());
  head_ += first;
  tail_ += bytes.substr(first.size());
  if (tail_.size() > 2 * kept_) tail_.erase(0, tail_.size() - kept_);
}

// Twice as much is kept as is shown, so a secret is redacted whole before a cut can part it.
Capture::Shown Capture::show(const Redactor& redactor) const {
  constexpr std::size_t shown_of_each = most_output / 2 - 64;
  const auto clean = [&redactor](std::string_view bytes) {
    return to_utf8(redactor.source_code(bytes).bytes());
  };
  const bool is_whole = total_ == head_.size() + tail_.size();
  const std::string start = clean(is_whole ? whole() : head_), end = is_whole ? start : clean(tail_);
  if (is_whole && start.size() <= most_output) return {start};
  const std::string head = start.substr(0, start_of_character(start, shown_of_each));
  const std::string tail =
      end.substr(start_of_character(end, end.size() - std::min(end.size(), shown_of_each)));
  const Bytes dropped = std::max<Bytes>(total_, start.size()) - head.size() - tail.size();
  return {cat(head, "\n[sbx: truncated, ", dropped, " bytes left out]\n", tail), dropped};
}

Capture::Shown Capture::take(const Redactor& redactor, bool has_ended) {
  std::string& end = tail_.empty() ? head_ : tail_;
  const std::size_t last = end.empty() ? 0 : start_of_character(end, end.size() - 1);
  const bool is_cut = !end.empty() && end.size() - last < 4 &&
                      static_cast<unsigned char>(end[last]) >= 0xc2 && utf8_length(end.substr(last)) == 0;
  const std::size_t held =
      has_ended ? 0 : std::max(is_cut ? end.size() - last : 0, redactor.unfinished_value_in(end));
  const std::string rest = end.substr(end.size() - held);
  end.resize(end.size() - rest.size());
  total_ -= rest.size();
  Shown shown = show(redactor);
  *this = Capture(kept_);
  append(rest);
  return shown;
}

}  // namespace sbx::mcp
