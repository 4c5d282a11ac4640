#include "core/audit/denial_event.hpp"

#include <nlohmann/json.hpp>

#include "core/audit/run_record.hpp"

namespace sbx {

Event denial_event(const std::string& run, const Denial& denial, const Redactor& redactor) {
  Event event("denial", run);
  event.set_text("action", redactor.text(denial.action));
  event.set_text("subject", redactor.text(denial.subject));
  event.set_list("names", redactor.each(denial.names));
  event.set_number("count", static_cast<std::int64_t>(denial.count));
  event.set_list("programs", redactor.each(denial.programs));
  event.set_text("reason", redactor.text(denial.reason));
  event.set_text("key", redactor.text(denial.key));
  event.set_list("entries", redactor.each(denial.entries));
  event.set_text("cure", redactor.text(denial.other_cure));
  event.set_flag("sensitive", denial.is_sensitive);
  event.set_flag("only_sought", denial.was_only_sought);
  return event;
}

Denial denial_in(const Json& event) {
  const auto is_set = [&event](const char* key) { return event.contains(key) && event[key] == true; };
  return {text_field(event, "action"),   text_field(event, "subject"),
          list_field(event, "names"),    static_cast<std::size_t>(number_field(event, "count").value_or(1)),
          list_field(event, "programs"), text_field(event, "reason"),
          text_field(event, "key"),      list_field(event, "entries"),
          text_field(event, "cure"),     is_set("sensitive"),
          is_set("only_sought")};
}

}  // namespace sbx
