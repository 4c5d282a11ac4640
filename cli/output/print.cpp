#include "cli/output/print.hpp"

#include <array>
#include <cstdlib>

#include "cli/output/table.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/sys/fd.hpp"

namespace sbx {
namespace {

bool uses_colour() {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  if (no_colour != nullptr && *no_colour != '\0') return false;
  if (terminal != nullptr && std::string_view(terminal) == "dumb") return false;
  return ::isatty(STDOUT_FILENO) != 0;
}

}  // namespace

void print(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text)) throw system_error("write to standard output", errno);
}

bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const char* locale = std::getenv(name);
    if (locale != nullptr && *locale != '\0') return mentions(replace_all(to_lower(locale), "-", ""), "utf8");
  }
  return false;
}

std::string styled(Style style, std::string_view text) {
  static const bool colour = uses_colour();
  constexpr std::array<int, 5> codes{1, 2, 31, 32, 33};
  return colour ? cat("\x1b[", codes[static_cast<std::size_t>(style)], 'm', text, "\x1b[0m")
                : std::string(text);
}

std::string padded(std::string_view text, std::size_t width) {
  return cat(text, std::string(width - std::min(display_width(text), width - 1), ' '));
}

std::string labelled_line(std::string_view label, std::string_view value) {
  constexpr std::size_t label_width = 11;
  return cat(styled(Style::bold, label), padded(label, label_width).substr(label.size()), value, '\n');
}

std::string shortened(std::string_view text) {
  constexpr std::size_t longest = 200;
  if (text.size() <= longest) return std::string(text);
  std::size_t end = longest;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0) == 0x80) --end;
  return cat(text.substr(0, end), "...");
}

}  // namespace sbx
