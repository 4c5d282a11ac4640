#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "cli/commands/audit/exec_tree.hpp"

namespace sbx {
namespace {

Json exec_event(int id, int parent, const Strings& argv) {
  return {{"id", id},
          {"parent", parent == 0 ? Json() : Json(parent)},
          {"path", "/bin/" + (argv.empty() ? "su" : argv[0])},
          {"argv", argv},
          {"risk", "low"},
          {"allowed", true},
          {"at_ms", id}};
}

TEST_CASE("programs are drawn under those that started them") {
  ExecTree tree;
  CHECK(tree.lines(0, true).empty());
  tree.add(exec_event(1, 0, {"make"}));
  tree.add(exec_event(2, 1, {"cc", "a b.c"}));
  Json refused = exec_event(3, 1, {"touch", "\x1b[2J"});
  refused.update({{"allowed", false}, {"rule", "touch *"}, {"risk", "medium"}});
  tree.add(refused);
  Json renamed = exec_event(4, 2, {"as"});
  renamed.update({{"path", "/tmp/other"}, {"truncated", true}});
  tree.add(renamed);
  tree.add(exec_event(5, 5, {}));
  CHECK(tree.lines(0, true) ==
        "EXEC   AT  RISK    PROGRAM\n"
        "   1  1ms  low     make\n"
        "   2  2ms  low     ├─ cc 'a b.c'\n"
        "   4  4ms  low     │  └─ (/tmp/other) as (cut short)\n"
        "   3  3ms  medium  └─ REFUSED touch $'\\x1b[2J' (touch *)\n"
        "   5  5ms  low     /bin/su (arguments unknown)\n");
  CHECK(mentions(tree.lines(0, false), "|  `- (/tmp"));
}

TEST_CASE("a tree of any depth fits the terminal and still shows its programs") {
  constexpr int depth = 20'000;
  ExecTree tree;
  for (int id = 1; id <= depth; ++id) tree.add(exec_event(id, id - 1, {"sh"}));
  for (const std::size_t width : {40U, 80U}) {
    const std::string text = tree.lines(width, false);
    CHECK(text.ends_with("[19999] sh\n"));
    CHECK(std::ranges::count(text, '\n') == depth + 1);
    CHECK(std::ranges::max(split(text, '\n'), {}, &std::string_view::size).size() <= width);
  }
}

}  // namespace
}  // namespace sbx
