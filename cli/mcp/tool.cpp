#include "cli/mcp/tool.hpp"

#include "core/base/escape.hpp"
#include "core/run/pipeline.hpp"

namespace sbx::mcp {
namespace {

Json schema_of(const std::vector<Field>& fields) {
  Json schema{{"type", "object"}, {"properties", Json::object()}, {"required", Json::array()}};
  for (const Field& field : fields) {
    const std::vector<std::string_view> types = split(field.type, '|');
    Json& property = schema["properties"][std::string(field.name)];
    property = {{"type", types.size() == 1 ? Json(types[0]) : Json(types)},
                {"description", field.description}};
    if (field.type == "array") property["items"] = Json::object();
    if (field.is_required) schema["required"].push_back(field.name);
  }
  return schema;
}

bool has_type(const Json& value, std::string_view type) {
  // To JSON Schema, 24.0 is an integer too.
  if (type == "integer" && value.is_number_float()) {
    const double number = value.get<double>();
    return number >= 0 && number <= 1e15 && number == static_cast<double>(static_cast<std::int64_t>(number));
  }
  if (type == "integer") return value.is_number_integer() && value >= 0;
  return type == value.type_name() && (type != "number" || value >= 0);
}

}  // namespace

Pending at_once(Json structured) {
  return [result = ToolResult{std::move(structured)}] { return result; };
}

std::optional<Duration> ToolCall::time(const char* name, Duration unit) const {
  constexpr double longest_ms = 1e12;
  if (!arguments.contains(name)) return std::nullopt;
  return Duration(static_cast<Duration::rep>(
      std::min(arguments[name].get<double>() * static_cast<double>(unit.count()) + 0.999, longest_ms)));
}

std::shared_ptr<Process> ToolCall::own_process(bool is_terminal) const {
  const auto is_it = [&](const auto& one) {
    return one->id == text("id") && (!is_terminal || one->is_terminal());
  };
  const auto found = std::ranges::find_if(clients_own, is_it);
  if (found == clients_own.end() || text("id").empty())
    throw Error(cat("you have no ", is_terminal ? "terminal" : "process", " of that id"),
                is_terminal ? "pty_list shows yours" : "use the one that start gave");
  return *found;
}

Process& ToolCall::start(RunRequest request, RunStreams streams, std::size_t kept) {
  session.label(request);
  process = std::make_shared<Process>(std::move(streams), kept, [&](RunDriver& driver) {
    request.driver = &driver;
    const RunResult ended =
        run_pipeline(request, context_for(context.caller(), context.planner_for(request, text("cwd"))));
    Json result = Json::parse(ended.record);
    result["status"] = ended.exit_code;
    result["wrote_to_scratch"] = ended.wrote_to_scratch;
    return to_json_line(result);
  });
  process->command = context.redacted(request.argv.back());
  return *process;
}

Json Tool::definition(const ClientSession& session) const {
  Json input = schema_of(parameters);
  // Agents add fields of their own to a permission prompt.
  if (name != "approve") input["additionalProperties"] = false;
  Json whole{{"name", name},
             {"title", title},
             {"description", description},
             {"inputSchema", input},
             {"outputSchema", schema_of(results)},
             {"annotations",
              {{"readOnlyHint", effect == Effect::reads},
               {"destructiveHint", effect != Effect::reads},
               {"idempotentHint", false},
               {"openWorldHint", effect == Effect::reaches_out}}}};
  if (!gives_structure_to(session)) whole.erase("outputSchema");
  return whole;
}

void Tool::check(const Json& arguments) const {
  Strings names;
  for (const Field& field : parameters) {
    const auto value = arguments.find(names.emplace_back(field.name));
    if (value == arguments.end() ? field.is_required : !has_type(*value, field.type))
      throw Error(cat(field.name, " must be given as ", field.type,
                      field.type == "number" || field.type == "integer" ? ", not below 0" : ""));
    if (value != arguments.end() && value->is_string() &&
        !contains(std::array{"content", "text", "old_text", "new_text"}, field.name) &&
        contains(value->get_ref<const std::string&>(), '\0'))
      throw Error(cat(field.name, " holds a zero byte"));
  }
  for (const auto& [given, value] : arguments.get_ref<const Json::object_t&>()) {
    if (name != "approve" && !contains(names, given))
      throw Error(cat(name, " has no argument ", printable(given.substr(0, 60))),
                  names.empty() ? "it takes none" : "it takes " + join(names, ", "));
  }
}

}  // namespace sbx::mcp
