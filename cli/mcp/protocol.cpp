#include "cli/mcp/protocol.hpp"

namespace sbx::mcp {
namespace {

// Copying and printing recurse, and an object keeps its keys in a list that is searched for each new one.
bool is_too_involved(std::string_view text) {
  constexpr int deepest = 100, most_keys = 10'000;
  int depth = 0, keys = 0;
  bool is_in_string = false;
  for (std::size_t at = 0; at < text.size() && depth <= deepest && keys <= most_keys; ++at) {
    if (text[at] == '"') is_in_string = !is_in_string;
    if (is_in_string) {
      at += text[at] == '\\' ? 1 : 0;
      continue;
    }
    depth += text[at] == '[' || text[at] == '{' ? 1 : text[at] == ']' || text[at] == '}' ? -1 : 0;
    keys += text[at] == ':' ? 1 : 0;
  }
  return depth > deepest || keys > most_keys;
}

}  // namespace

Json error_response(const Json& id, int code, std::string_view message) {
  return {{"jsonrpc", "2.0"}, {"id", id}, {"error", {{"code", code}, {"message", message}}}};
}

Json parse_message(std::string_view text) {
  return is_too_involved(text) ? Json(Json::value_t::discarded) : Json::parse(text, nullptr, false);
}

const Json& member(const Json& object, std::string_view key) {
  static const Json nothing;
  const auto found = object.find(key);
  return found == object.end() ? nothing : *found;
}

const Json& meta_of(const Json& message, std::string_view key) {
  return member(member(member(message, "params"), "_meta"), cat("io.modelcontextprotocol/", key));
}

}  // namespace sbx::mcp
