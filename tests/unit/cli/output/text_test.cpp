#include <doctest/doctest.h>

#include "cli/output/print.hpp"

namespace sbx {

TEST_CASE("padding counts columns, and always leaves a blank") {
  CHECK(padded("日本", 6) == "日本  ");
  CHECK(padded("longer", 4) == "longer ");
}

TEST_CASE("long text is cut between characters") {
  const std::string start(199, 'x');
  CHECK(shortened(start + "y") == start + "y");
  CHECK(shortened(start + "é") == start + "...");
}

}  // namespace sbx
