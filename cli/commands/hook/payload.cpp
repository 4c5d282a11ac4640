#include "cli/commands/hook/payload.hpp"

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "policy/tool_use.hpp"

namespace sbx {
namespace {

Error bad_payload(const AgentHook& agent, const std::string& fault) {
  return Error(cat("the hook's input ", fault),
               cat("this sbx may not know this version of ", agent.name,
                   "; the user can upgrade sbx, or run `sbx hook remove ", agent.name, '`'));
}

std::string session_name_for(const AgentHook& agent, const std::string& id) {
  constexpr std::string_view usual = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-";
  const bool fits = id.size() <= 64 && id.find_first_not_of(usual) == std::string::npos;
  return cat(agent.name, '-', fits ? id : sha256_hex(id).substr(0, 32));
}

void set_in_answer(Json& answer, std::string_view pointer, Json value) {
  if (!pointer.empty()) answer[Json::json_pointer(std::string(pointer))] = std::move(value);
}

}  // namespace

Json parse_agents_json(std::string_view text, bool takes_comments) {
  // Copying and printing recurse.
  const auto check_depth = [](int depth, Json::parse_event_t, Json&) {
    if (depth > 200) throw Error("the JSON is nested more than 200 deep");
    return true;
  };
  return Json::parse(text, check_depth, false, takes_comments);
}

HookCall read_hook_call(const AgentHook& agent, std::string_view payload) {
  const Json object = parse_agents_json(payload);
  if (!object.is_object()) throw bad_payload(agent, "is not a JSON object");
  const auto required = [&](std::string_view key) {
    std::string text = agents_text(object, key);
    if (text.empty()) throw bad_payload(agent, cat("has no ", key));
    return text;
  };
  const std::string event = object.contains("hook_event_name") ? required("hook_event_name") : "";
  if (!event.empty() && event != agent.settings.before && event != agent.settings.after)
    throw bad_payload(agent, cat("is for the event ", shell_quote(event.substr(0, 60))));
  HookCall call{.session = session_name_for(agent, required(agent.payload.session)),
                .tool = required(agent.payload.tool),
                .input = object.value(std::string(agent.payload.input), Json()),
                .id = agents_text(object, agent.payload.call),
                .directory = object.contains("cwd") ? required("cwd") : current_directory(),
                .mode = agents_text(object, "permission_mode"),
                .is_over = !event.empty() && event == agent.settings.after};
  if (!call.directory.starts_with('/') || contains(call.directory, '\0'))
    throw bad_payload(agent, "has a cwd that is no absolute path");
  if (call.input.is_string()) {
    // Either the arguments as JSON, or the one text that a tool such as apply_patch takes.
    Json inner = parse_agents_json(call.input.get_ref<const std::string&>());
    call.input = inner.is_object() ? std::move(inner) : Json{{"input", call.input}};
  }
  if (!call.input.is_object()) throw bad_payload(agent, cat("has no ", agent.payload.input));
  return call;
}

std::string denial_for(const AgentHook& agent, const std::string& reason) {
  Json answer;
  set_in_answer(answer, agent.answer.event, agent.settings.before);
  set_in_answer(answer, agent.answer.decision, "deny");
  set_in_answer(answer, agent.answer.reason, "sbx: " + printable(reason));
  return to_json_line(answer) + '\n';
}

std::string rewrite_for(const AgentHook& agent, const Json& input, bool allows) {
  Json answer;
  set_in_answer(answer, agent.answer.event, agent.settings.before);
  if (allows) set_in_answer(answer, agent.answer.decision, "allow");
  set_in_answer(answer, agent.answer.input, input);
  return to_json_line(answer) + '\n';
}

}  // namespace sbx
