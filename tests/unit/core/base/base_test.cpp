#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "core/base/digest.hpp"
#include "core/base/escape.hpp"
#include "core/base/json.hpp"
#include "core/base/path.hpp"
#include "core/base/units.hpp"

namespace sbx {

TEST_CASE("durations are read as people write them") {
  CHECK(parse_duration("90") == Duration(90'000));
  CHECK(parse_duration("1h30m") == Duration(5'400'000));
  CHECK(parse_duration(" 1.5 Hours ") == Duration(5'400'000));
  CHECK(parse_duration("250ms") == Duration(250));
  CHECK(parse_duration("0.0001s") == Duration(1));
  for (const char* bad : {"", "s", "-1s", "1h30", "1x", "1..2s", "1,5s", "1e9", "99999999999999999999d"}) {
    CHECK_MESSAGE(!parse_duration(bad), bad);
  }
  CHECK(format_duration(Duration(5'400'250)) == "1h30m250ms");
}

TEST_CASE("sizes are read as people write them") {
  CHECK(parse_size("512mb") == Bytes{512} << 20);
  CHECK(parse_size("1.5 GiB") == Bytes{1536} << 20);
  CHECK(parse_size("100") == 100);
  for (const char* bad : {"", "M", "-1M", "1M1K", "1Q", "99999999999T"}) CHECK_MESSAGE(!parse_size(bad), bad);
  CHECK(format_size(Bytes{1536} << 20) == "1536M");
}

TEST_CASE("paths are normalised and compared by whole names") {
  CHECK(absolute_path("../b//./c/", "/x/a") == "/x/b/c");
  CHECK(absolute_path("../../..", "/x") == "/");
  CHECK(absolute_path("a..b", "/") == "/a..b");
  CHECK(is_within("/a/b", "/a"));
  CHECK(is_within("/a", "/"));
  CHECK_FALSE(is_within("/ab", "/a"));
  CHECK_FALSE(is_within("/a", ""));
  Strings paths{"/a-b", "/a/b", "/a", "/a.c"};
  std::sort(paths.begin(), paths.end(), TreeOrder());
  CHECK(paths == Strings{"/a", "/a/b", "/a-b", "/a.c"});
}

TEST_CASE("an escaped glob matches only itself") {
  const std::string name = "it's [x]*\\";
  CHECK(glob_matches(escape_glob(name), name));
  CHECK_FALSE(has_wildcard(escape_glob(name)));
  CHECK(unescape_glob(escape_glob(name)) == name);
  CHECK(glob_matches("*.pem", ".a.pem"));
}

TEST_CASE("text for a terminal holds no controls") {
  CHECK(printable("a\x1b[0m\n\xff é") == "a\\x1b[0m\\n\\xff é");
  CHECK(printable("\xc2\x9b") == "\\xc2\\x9b");
  CHECK(shell_join({"a b", "", "it's", "x\n'"}) == R"('a b' '' 'it'\''s' $'x\n\'')");
  CHECK(to_json_line(Json("é")) == "\"é\"");
  CHECK(to_json_line(Json("\xc2\x9b")) == R"("\u009b")");
}

TEST_CASE("invalid UTF-8 keeps its bytes in a sibling field") {
  CHECK_FALSE(is_utf8("\xed\xa0\x80"));
  CHECK_FALSE(is_utf8("\xe0\x80\x80"));
  Json object;
  set_texts(object, "argv", {"ok", "caf\xe9"});
  CHECK(object["argv"][1] == "caf\xEF\xBF\xBD");
  CHECK(from_base64(object["argv_base64"][1].get<std::string>()) == "caf\xe9");
}

TEST_CASE("the nearest spelling is offered only when it is near") {
  CHECK(nearest_spelling("timeuot", {"memory", "timeout"}) == "timeout");
  CHECK_FALSE(nearest_spelling("banana", {"memory", "timeout"}));
}

}  // namespace sbx
