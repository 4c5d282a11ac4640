#include <doctest/doctest.h>

#include <random>

#include "core/base/escape.hpp"
#include "core/redact/stream_redactor.hpp"

namespace sbx {
namespace {

std::string streamed_token() { return cat("ghp", "_", std::string(18, 'a'), std::string(18, '7')); }
std::string key_line(std::string_view edge) { return cat("-----", edge, " RSA PRIVATE", " KEY-----"); }
constexpr std::string_view key_material = "TWFkZS/1cCBmb3IgYSB0/ZXN0LCBhbm/Qgbm8ga2V5IG/F0IGFsbC4gTm9uZS4u";

Environment streamed_environment() {
  return {{"DEPLOY_TOKEN", "first line\nsecond line"}, {"DB_PASS", "ababac"}};
}

template <typename NextSize>
std::string in_pieces(const Redactor& redactor, std::string_view text, NextSize next_size) {
  StreamRedactor stream(redactor);
  std::string result;
  const bool is_valid = is_utf8(text);
  while (!text.empty()) {
    const std::size_t size = std::min<std::size_t>(next_size(), text.size());
    const std::string piece = stream.feed(text.substr(0, size)).bytes();
    if (is_valid && !is_utf8(piece)) FAIL("cut inside a character: ", printable(piece));
    result += piece;
    text.remove_prefix(size);
  }
  return result + stream.finish().bytes();
}

std::string bytewise(std::string_view text, const SettingList& patterns = {}) {
  return in_pieces(Redactor(streamed_environment(), patterns), text, [] { return 1U; });
}

TEST_CASE("a stream's secrets are caught wherever it is cut") {
  CHECK(bytewise(cat("got ", streamed_token(), " é\n")) == "got [REDACTED] é\n");
  CHECK(bytewise("password='a b c' next") == "password='[REDACTED]' next");
  CHECK(bytewise("<first line\nsecond line>") == "<[REDACTED]>");
  CHECK(bytewise("<first line\r\nsecond line>") == "<[REDACTED]>");
  CHECK(bytewise("first line\nsecond thoughts") == "first line\nsecond thoughts");
  CHECK(bytewise("echo a b | x --password-stdin\n") == "echo [REDACTED] | x --password-stdin\n");
  CHECK(bytewise("htpasswd -b f dev 'a b' x") == "htpasswd -b f dev '[REDACTED]' x");
  CHECK(bytewise("abababac") == "ab[REDACTED]");
  CHECK(bytewise("a case 12 34\n", {{"case [0-9 ]+", {}}}) == "a [REDACTED]\n");
}

TEST_CASE("a private key in a stream goes whole") {
  const std::string body = cat("+", key_material, "\r\n+", key_material, "\r\n+dGU=\r\n+");
  CHECK(bytewise(cat(key_line("BEGIN"), "\r\n", body, key_line("END"), "\r\nafter")) ==
        cat(key_line("BEGIN"), "\r\n[REDACTED]", key_line("END"), "\r\nafter"));
  const std::string mention = cat("id:", key_line("BEGIN"), "\nsrc/some/where/else.txt\ndone\n");
  CHECK(bytewise(mention) == mention);
  CHECK(bytewise(cat(key_line("BEGIN"), "\n", key_material, "\ndGU\none\ntwo\n")) ==
        cat(key_line("BEGIN"), "\n[REDACTED]one\ntwo\n"));
}

TEST_CASE("prompts and progress are released without a newline") {
  const Redactor redactor({}, {});
  StreamRedactor stream(redactor);
  CHECK(stream.feed("Continue? [y/N] ").bytes() == "Continue? [y/N] ");
  CHECK(stream.feed("...").bytes() == "...");
  CHECK(stream.feed("10%\r20").bytes() == "10%\r");
  CHECK(stream.finish().bytes() == "20");
}

TEST_CASE("an endless line is held back only in part, and loses its secrets") {
  const Redactor redactor({}, {});
  const std::string filler(50'000, 'x');
  CHECK(StreamRedactor(redactor).feed(filler).bytes().size() >= filler.size() - 16384);
  CHECK(bytewise(cat("password=", filler, "\nnext")) == "password=[REDACTED]\nnext");
  std::string text;
  std::string expected;
  for (int count = 0; count < 3000; ++count) {
    text += cat(streamed_token(), " ", count, " ");
    expected += cat("[REDACTED] ", count, " ");
  }
  CHECK(bytewise(text) == expected);
}

TEST_CASE("any cutting of a stream gives the same output") {
  Strings parts = {streamed_token(), key_line("BEGIN"), key_line("END"), std::string(key_material)};
  for (const std::string_view part : split(
           " , , , ,\n,\r,\t,',\",\\,=,:,&,$,.,#,>,|,-,@,/,é,✓,password,--token,key,true,TOKEN,x,12,curl -u ,"
           "\x1b[1m,<,</,(),.1,PASSWORD,config ,login ,id=,--secret,"
           "echo ,| x --password-stdin,htpasswd -nb ,smbclient -U ,%,"
           "mysql -p,Authorization: ,Bearer,Cookie: ,https://,first line\n,second line,abab,ac,case ",
           ','))
    parts.emplace_back(part);
  const Redactor plain(streamed_environment(), {});
  const Redactor with_pattern(streamed_environment(), {{"case [0-9 ]+", {}}});
  std::seed_seq seed{4};
  std::mt19937 random(seed);
  for (int round = 0; round < 20'000; ++round) {
    const Redactor& redactor = round % 8 == 0 ? with_pattern : plain;
    std::string text;
    for (auto count = random() % 24; count > 0; --count) {
      text += parts[random() % parts.size()];
      if (random() % 5000 == 0) text.append(random() % 20'000, 'z');
    }
    const std::string whole = in_pieces(redactor, text + "\n", [] { return std::string::npos; });
    const auto longest = 1 + random() % 9;
    INFO(printable(text));
    REQUIRE(in_pieces(redactor, text + "\n", [&] { return 1 + random() % longest; }) == whole);
  }
}

}  // namespace
}  // namespace sbx
