#include <doctest/doctest.h>

#include <random>

#include "cli/output/terminal_filter.hpp"
#include "core/base/escape.hpp"

namespace sbx {
namespace {

// Also checks that the cuts make no difference.
std::string filtered(std::string_view bytes) {
  TerminalFilter bytewise;
  std::string pieces;
  for (const char c : bytes) pieces += bytewise.feed({&c, 1});
  TerminalFilter at_once;
  std::string whole = at_once.feed(bytes);
  CHECK(pieces + bytewise.finish() == whole + at_once.finish());
  return whole;
}

TEST_CASE("text, colours and the redrawing of its own lines pass the terminal filter") {
  for (const char* text : {"a\tb\b\r\nžluť ✓", "\x1b[1;38;5;9mred\x1b[4:3m\x1b[m",
                           "50%\r\x1b[K\x1b[2K\x1b[5G\x1b[3D", "a\nb\n\x1b[2A\x1b[J\x1b[1B"})
    CHECK(filtered(text) == text);
}

TEST_CASE("the terminal filter leaves out all that acts on more than the text") {
  for (const char* control : {"\x1b]0;title\a", "\x1b]52;c;dGV4dA==\x1b\\",
                              "\x1bP$qm\x1b\\", "\x1b_Ga=q\x1b\\",
                              "\x1b[6n",        "\x1b[c",
                              "\x1b[21t",       "\x1b[?1049h",
                              "\x1b[?4m",       "\x1b[>4;2m",
                              "\x1b[2J",        "\x1b[3J",
                              "\x1b[1;1H",      "\x1b[5 q",
                              "\x1b(0",         "\033c",
                              "\x1bZ",          "\x05",
                              "\x0e",           "\a"})
    CHECK(filtered(cat('a', control, 'b')) == "ab");
  CHECK(filtered("\xc2\x9b"
                 "6n \x9d!") == R"(\xc2\x9b6n \x9d!)");
  CHECK(filtered("\x1b]never closed\nnext") == "\nnext");
  CHECK(filtered(cat("\x1b[", std::string(1000, '1'), "mb")) == "b");
}

TEST_CASE("filtered output cannot move above its first line, and ends tidily") {
  CHECK(filtered("\x1b[Aa\n\x1b[99A\x1b[99B") == "a\n\x1b[1A\x1b[1B");
  TerminalFilter filter;
  filter.feed("\x1b[31ma\nb\x1b[A");
  CHECK(filter.finish() == "\x1b[0m\n\n");
  CHECK(!filter.has_left_out_any());
}

TEST_CASE("no mix of bytes gets another sequence past the terminal filter") {
  constexpr std::string_view alphabet = "\x1b\x1b\x1b[[[]P\\\a\n?;16mnAHJ\xc2\x9b\xe2\x9c";
  std::seed_seq seed{7};
  std::mt19937 random(seed);
  for (int round = 0; round < 5000; ++round) {
    std::string bytes;
    while (bytes.size() < 16) bytes += alphabet[random() % alphabet.size()];
    const std::string text = filtered(bytes);
    REQUIRE((is_utf8(text) && !mentions(text, "\xc2\x9b")));
    for (std::size_t at = 0; (at = text.find('\x1b', at)) != std::string::npos; ++at)
      REQUIRE(
          (text[at + 1] == '[' && mentions("mAJ", text.substr(text.find_first_not_of("16;", at + 2), 1))));
  }
}

}  // namespace
}  // namespace sbx
