#include <doctest/doctest.h>

#include "cli/output/table.hpp"
#include "core/base/text.hpp"

namespace sbx {
namespace {

// The headings are left out, because they are bold on a terminal.
std::string sample_rows(std::size_t width, const std::string& command) {
  Table table({{""}, {"", true, 1}, {"", false, 2}, {""}}, width);
  table.add({{"a1"}, {"5ms"}, {"native"}, {command}});
  table.add({{"b"}, {"812ms"}, {""}, {""}});
  return table.take_lines();
}

}  // namespace

TEST_CASE("a table aligns its columns, and cuts nothing without a width") {
  const std::string command(300, 'x');
  CHECK(sample_rows(0, command) == "a1    5ms  native  " + command + "\nb   812ms\n");
}

TEST_CASE("a narrow table cuts its last column, then leaves others out") {
  const std::string command = "make all the targets that there are";
  CHECK(sample_rows(44, command) == "a1    5ms  native  make all the targets t...\nb   812ms\n");
  CHECK(sample_rows(36, command) == "a1    5ms  make all the targets t...\nb   812ms\n");
  CHECK(sample_rows(14, command) == "a1  make al...\nb\n");
}

TEST_CASE("a table fits any width, wide characters included") {
  CHECK(display_width("日本e\u0301") == 5);
  for (std::size_t width = 1; width < 60; ++width) {
    const std::string lines = sample_rows(width, "cat 日本語の長い名前のファイル.txt");
    for (const std::string_view line : split(lines, '\n')) CHECK(display_width(line) <= width);
  }
}

TEST_CASE("a table shows controls as text") {
  CHECK(mentions(sample_rows(0, "\x1b[2J\n\xff"), R"(\x1b[2J\n\xff)"));
}

TEST_CASE("a table has its headings once, and not without rows") {
  Table table({{"NAME"}}, 0);
  CHECK(table.take_lines().empty());
  table.add({{"a"}});
  CHECK(table.take_lines() == styled(Style::bold, "NAME") + "\na\n");
  table.add({{"b"}});
  CHECK(table.take_lines() == "b\n");
}

}  // namespace sbx
