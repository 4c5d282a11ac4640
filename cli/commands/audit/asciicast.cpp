#include "cli/commands/audit/asciicast.hpp"

#include <nlohmann/json.hpp>

#include "core/audit/run_record.hpp"
#include "core/base/escape.hpp"
#include "core/base/time.hpp"

namespace sbx {

std::string asciicast_header(const Json& run, const Json& first_output) {
  const auto size = [&first_output](std::string_view key, std::int64_t usual) {
    const std::int64_t recorded = number_field(first_output, key).value_or(0);
    return recorded > 0 ? recorded : usual;
  };
  Json header{{"version", 2}, {"width", size("columns", 80)}, {"height", size("rows", 24)}};
  if (const std::optional<Time> started = parse_time(text_field(run, "started")))
    header["timestamp"] = started->time_since_epoch().count() / 1000;
  header["command"] = shell_join(list_field(run, "argv"));
  if (const std::string name = text_field(run, "name"); !name.empty()) header["title"] = printable(name);
  return to_json_line(header) + '\n';
}

std::string asciicast_event(Duration at, std::string_view bytes, bool came_from_terminal) {
  const Json text = to_utf8(came_from_terminal ? std::string(bytes) : replace_all(bytes, "\n", "\r\n"));
  const std::string thousandths = cat(1000 + at.count() % 1000).substr(1);
  return cat('[', at.count() / 1000, '.', thousandths, R"(,"o",)", to_json_line(text), "]\n");
}

}  // namespace sbx
