#include "cli/commands/box/review.hpp"

#include "cli/context.hpp"
#include "core/approval/prompt.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"

namespace sbx {

void review_box(const std::string& name, const Arguments& options) {
  constexpr std::string_view choices =
      "Apply these changes, keep them in a box, discard them, or see the patch? [a/K/d/p] ";
  BoxSession session = open_box(name, options);
  std::optional<std::string> answer =
      ask_for_word(cat("sbx: the command would change:\n", session.summary(), choices));
  while (answer && !contains(std::array{"a", "apply", "d", "discard", "k", "keep", ""}, *answer)) {
    std::string patch;
    if (answer == "p" || answer == "patch")
      session.write_patch([&patch](const std::string& part) { patch += printable_lines(part); });
    answer = ask_for_word(cat(patch, choices));
  }
  const bool discards = answer == "d" || answer == "discard";
  if (discards || ((answer == "a" || answer == "apply") && session.apply({}))) {
    session.record("removed");
    return session.box().remove();
  }
  warn(cat("the changes are kept in the box ", name, "; see `sbx box diff ", name, "` and `sbx box apply ",
           name, '`'));
}

}  // namespace sbx
