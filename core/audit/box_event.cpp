#include "core/audit/box_event.hpp"

namespace sbx {

Event box_event(const std::string& run, const BoxChange& change, const std::string& user,
                const Redactor& redactor) {
  constexpr std::ptrdiff_t most_paths = 1000;
  Event event("box", run);
  event.set_text("action", redactor.text(change.action));
  event.set_text("box", redactor.text(change.name));
  event.set_text("workspace", redactor.text(change.workspace));
  event.set_text("user", redactor.text(user));
  if (change.paths.empty()) return event;
  event.set_number("count", std::ssize(change.paths));
  event.set_list("paths",
                 redactor.each({change.paths.begin(),
                                change.paths.begin() + std::min(std::ssize(change.paths), most_paths)}));
  return event;
}

}  // namespace sbx
