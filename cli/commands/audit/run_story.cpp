#include "cli/commands/audit/run_story.hpp"

#include <nlohmann/json.hpp>
#include "cli/commands/audit/run_text.hpp"
#include "core/audit/run_event.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/net/address.hpp"

namespace sbx {
namespace {

bool is_refused(const Json& event) { return event.contains("allowed") && event["allowed"] == false; }

// Empty for what is as it should be.
std::string concern_in(const Json& event, const std::string& type, bool went_unasked) {
  const std::string risk = text_field(event, "risk"), action = text_field(event, "action");
  if (type == "hint") return text_field(event, "text");
  if (type == "exec" && !is_refused(event) && went_unasked && (risk == "high" || risk == "critical"))
    return cat(risk, " risk, unasked: ", exec_cell(event).text);
  if ((type == "exec" || type == "net" || type == "http" || type == "credential") && is_refused(event))
    return event_cell(event).text;
  if (type == "denial" && action != "exec") return cat("denied: ", action, ' ', text_field(event, "subject"));
  if (type != "file" ||
      !(mentions(action, "-path-") || action.ends_with("-dropped") || action.starts_with("repository-")))
    return {};
  const Strings keys = list_field(event, "keys");
  return cat(replace_all(action, "-", " "), ": ", text_field(event, "path"),
             keys.empty() ? "" : cat(" (", join(keys, ", "), ')'));
}

}  // namespace

RunStory::RunStory(const LogReader& log, const Json& run, const std::function<void(const Json&)>& visit) {
  constexpr std::size_t most_concerns = 50;
  const bool went_unasked = contains(list_field(run, "attention"), "nested-high-risk");
  log.each_event(text_field(run, "id"), [&](const Json& event) {
    const std::string type = text_field(event, "type");
    if (std::string concern = concern_in(event, type, went_unasked);
        !concern.empty() && concerns.size() < most_concerns && !contains(concerns, concern))
      concerns.push_back(std::move(concern));
    if (type == "change") changes.push_back(change_in(event));
    if (type == "exec")
      programs[number_field(event, "id").value_or(0)] = base_name(text_field(event, "path"));
    const bool is_mere_lookup =
        !number_field(event, "port") && !is_refused(event) && !event.contains("error");
    if (type == "net" && !event.contains("inbound") && !is_mere_lookup) {
      const std::optional<std::int64_t> port = number_field(event, "port");
      const std::string name = port ? net::with_port(text_field(event, "host"), static_cast<int>(*port))
                                    : text_field(event, "host");
      Host& host = hosts[name + (is_refused(event) ? " " : "")];
      host = {host.connections + 1, host.bytes + number_field(event, "bytes").value_or(0),
              text_field(event, "reason")};
    }
    if (visit) visit(event);
  });
}

}  // namespace sbx
