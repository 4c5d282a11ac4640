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

bool is_request_id(const Json& id) { return id.is_string() || id.is_number_integer(); }

}  // namespace

Json error_response(const Json& id, int code, std::string_view message) {
  Json response{{"jsonrpc", "2.0"}};
  if (is_request_id(id)) response["id"] = id;
  response["error"] = {{"code", code}, {"message", message}};
  return response;
}

Json all_versions() {
  Json versions = Json::array({stateless_version});
  for (const std::string_view version : session_versions) versions.push_back(version);
  return versions;
}

Json version_refusal(const Json& id, const std::string& requested) {
  Json response = error_response(id, fault::unsupported_version, "Unsupported protocol version");
  response["error"]["data"] = {{"supported", all_versions()}, {"requested", requested}};
  return response;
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

bool is_stateless(const Json& request) {
  return !meta_of(request, "protocolVersion").is_null() ||
         !meta_of(request, "clientCapabilities").is_null() || member(request, "method") == "server/discover";
}

Json fault_in(const Json& request) {
  const Json &id = member(request, "id"), &params = member(request, "params");
  if (request.is_discarded()) return error_response(nullptr, fault::parse, "Not JSON, or nested too deeply");
  if (member(request, "jsonrpc") != "2.0" || !member(request, "method").is_string() || !is_request_id(id))
    return error_response(id, fault::invalid_request, "Not a single JSON-RPC 2.0 request");
  if (!params.is_null() && !params.is_object())
    return error_response(id, fault::invalid_params, "params must be an object");
  if (!is_stateless(request)) return nullptr;
  const Json& version = meta_of(request, "protocolVersion");
  if (!version.is_string()) return error_response(id, fault::invalid_params, lacks_version);
  if (version != stateless_version) return version_refusal(id, version.get<std::string>());
  return meta_of(request, "clientCapabilities").is_object()
             ? Json()
             : error_response(id, fault::invalid_params, "_meta lacks the client's capabilities");
}

}  // namespace sbx::mcp
