#include "cli/mcp/server.hpp"

#include "cli/arguments/help.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/digest.hpp"
#include "core/base/escape.hpp"

namespace sbx::mcp {
namespace {

constexpr std::size_t most_calls = 256;
constexpr std::chrono::minutes answer_timeout{15};

constexpr std::string_view usual_instructions =
    "Run commands and work on files through these tools. Each is judged by the user's policy, confined and "
    "recorded. "
    "If something is refused or blocked, tell the user what sbx says; only they can allow it.";

// Sends the responses to a batch as one, when its last call has been answered or cancelled and so lets go.
class BatchReply final : public Reply {
 public:
  explicit BatchReply(std::shared_ptr<Reply> whole) : whole_(std::move(whole)) {}
  BatchReply(const BatchReply&) = delete;
  ~BatchReply() override {
    if (!responses_.empty()) whole_->send(responses_, true);
  }

  void send(const Json& message, bool is_last) override {
    is_last ? responses_.push_back(message) : whole_->send(message, false);
  }
  bool is_abandoned() const override { return whole_->is_abandoned(); }

 private:
  std::shared_ptr<Reply> whole_;
  Json responses_ = Json::array();
};

Json server_info() { return {{"name", "sbx"}, {"version", version()}}; }

bool takes_forms(const Json& capabilities) {
  const Json& elicitation = member(capabilities, "elicitation");
  return elicitation.is_object() && (elicitation.contains("form") || !elicitation.contains("url"));
}

Json result_response(const Json& id, Json result, bool stateless) {
  if (stateless) {
    if (!result.contains("resultType")) result["resultType"] = "complete";
    result["_meta"] = {{"io.modelcontextprotocol/serverInfo", server_info()}};
  }
  return {{"jsonrpc", "2.0"}, {"id", id}, {"result", std::move(result)}};
}

Json elicitation_of(const std::string& question) {
  const Json approve{{"type", "boolean"}, {"title", "Allow this"}};
  return {{"method", "elicitation/create"},
          {"params",
           {{"mode", "form"},
            {"message", to_utf8(question)},
            {"requestedSchema",
             {{"type", "object"}, {"properties", {{"approve", approve}}}, {"required", {"approve"}}}}}}};
}

// A client that has nobody to ask cancels the question, which is no answer.
std::optional<bool> is_yes(const Json& answer) {
  if (answer.is_null() || member(answer, "action") == "cancel") return std::nullopt;
  return member(answer, "action") == "accept" && member(member(answer, "content"), "approve") == true;
}

// Nothing here ever changes, so a subscription is granted no notifications, and ends at once.
void answer_subscription(const Json& id, Reply& reply) {
  const Json subscription{{"io.modelcontextprotocol/subscriptionId", id}};
  reply.send({{"jsonrpc", "2.0"},
              {"method", "notifications/subscriptions/acknowledged"},
              {"params", {{"_meta", subscription}, {"notifications", Json::object()}}}},
             false);
  Json response = result_response(id, Json::object(), true);
  response["result"]["_meta"].update(subscription);
  reply.send(response, true);
}

// An argument that is null counts as one that is not given.
Json arguments_in(const Json& params) {
  Json arguments = Json::object();
  for (const auto& item : member(params, "arguments").items()) {
    if (!item.value().is_null()) arguments[item.key()] = item.value();
  }
  return arguments;
}

}  // namespace

std::vector<Tool> served_tools(const ServerContext& context) {
  std::vector<Tool> tools = command_tools();
  for (std::vector<Tool> more : {terminal_tools(), file_tools(), search_tools(), std::vector{approve_tool()}})
    std::ranges::move(more, std::back_inserter(tools));
  const bool has_host = context.policy().sandbox.host_commands.value;
  std::erase_if(tools, [&](const Tool& tool) {
    return (tool.needs == Tool::Needs::box && context.box().empty()) ||
           (tool.needs == Tool::Needs::host_commands && !has_host);
  });
  return tools;
}

bool Server::receive(const std::string& client, const Json& message, const std::shared_ptr<Reply>& reply) {
  const auto known = clients_.find(client);
  const bool is_batch = known != clients_.end() && known->second.may_batch && message.is_array() &&
                        !message.empty() && message.size() <= most_calls;
  return is_batch ? receive_batch(client, message, reply) : receive_one(client, message, reply);
}

bool Server::receive_batch(const std::string& client, const Json& messages,
                           const std::shared_ptr<Reply>& reply) {
  const std::shared_ptr<Reply> batch = std::make_shared<BatchReply>(reply);
  bool will_respond = false;
  for (const Json& message : messages) {
    const bool is_misplaced = is_stateless(message) || member(message, "method") == "initialize";
    if (is_misplaced)
      batch->send(error_response(member(message, "id"), fault::invalid_request, "Not allowed in a batch"),
                  true);
    if (is_misplaced || receive_one(client, message, batch)) will_respond = true;
  }
  return will_respond;
}

bool Server::receive_one(const std::string& client, const Json& message,
                         const std::shared_ptr<Reply>& reply) {
  const Json& method = member(message, "method");
  if (member(message, "jsonrpc") == "2.0" && method.is_string() && !message.contains("id")) {
    const Json& id = member(member(message, "params"), "requestId");
    if (method == "notifications/cancelled")
      cancel_if([&](const Call& call) { return call.client == client && call.id == id; });
    return false;
  }
  if (method.is_null() && (message.contains("result") || message.contains("error"))) {
    take_answer(client, message);
    return false;
  }
  if (const Json fault = fault_in(message); !fault.is_null()) {
    reply->send(fault, true);
  } else if (method == "tools/call") {
    call_tool(client, message, reply);
  } else if (method == "subscriptions/listen" && is_stateless(message)) {
    answer_subscription(message["id"], *reply);
  } else {
    reply->send(respond(clients_[client], message), true);
  }
  return true;
}

Json Server::respond(Client& client, const Json& request) const {
  const Json &id = request["id"], &method = request["method"], &params = member(request, "params");
  const Json capabilities{{"tools", Json::object()}};
  const bool stateless = is_stateless(request);
  const std::string instructions =
      cat(usual_instructions, context_.caveat().empty() ? "" : " Note: ", context_.caveat());
  Json result = Json::object();
  if (stateless) client.session.introduce(meta_of(request, "clientInfo"));
  if (method == "initialize" && !stateless) {
    client.session.introduce(member(params, "clientInfo"));
    client.can_elicit = takes_forms(member(params, "capabilities"));
    const std::string wanted = text_field(params, "protocolVersion");
    client.may_batch = wanted == batching_version;
    result = {{"protocolVersion", contains(session_versions, wanted) ? wanted : session_versions[0]},
              {"capabilities", capabilities},
              {"serverInfo", server_info()},
              {"instructions", instructions}};
  } else if (method == "server/discover") {
    result = {{"supportedVersions", all_versions()},
              {"capabilities", capabilities},
              {"instructions", instructions}};
  } else if (method == "tools/list") {
    if (const Json& cursor = member(params, "cursor"); !cursor.is_null() && cursor != Json(""))
      return error_response(id, fault::invalid_params, "No such cursor: the list has one page");
    for (const Tool& tool : tools_) result["tools"].push_back(tool.definition(client.session));
  } else if (method != "ping" || stateless) {
    return error_response(id, fault::no_such_method, "Method not found");
  }
  if (stateless) result.update({{"ttlMs", 60'000}, {"cacheScope", "private"}});
  return result_response(id, std::move(result), stateless);
}

void Server::call_tool(const std::string& client, const Json& request, const std::shared_ptr<Reply>& reply) {
  const Json &id = request["id"], &params = member(request, "params"),
             &arguments = member(params, "arguments");
  const auto tool = std::ranges::find(tools_, text_field(params, "name"), &Tool::name);
  const auto refuse = [&](int code, std::string_view message) {
    reply->send(error_response(id, code, message), true);
  };
  if (tool == tools_.end()) return refuse(fault::invalid_params, "Unknown tool");
  if (!arguments.is_null() && !arguments.is_object())
    return refuse(fault::invalid_params, "arguments must be an object");
  if (const Json& answers = member(params, "inputResponses"); !answers.is_null() && !answers.is_object())
    return refuse(fault::invalid_params, "inputResponses must be an object");
  if (params.contains("requestState"))
    return resume(client, request, reply)
               ? void()
               : refuse(fault::invalid_params, "That requestState is not valid, or has been used");
  if (calls_.size() >= most_calls) return refuse(fault::internal, "Too many calls at once");
  Client& known = clients_[client];
  const bool stateless = is_stateless(request);
  known.session.introduce(meta_of(request, "clientInfo"));
  calls_.push_back({client,
                    id,
                    reply,
                    &*tool,
                    {context_, known.session, known.processes, arguments_in(params)},
                    stateless,
                    stateless ? takes_forms(meta_of(request, "clientCapabilities")) : known.can_elicit});
  if (advance(calls_.back())) calls_.pop_back();
}

// The state is a random name for a call that waits here, and is good once.
bool Server::resume(const std::string& client, const Json& request, const std::shared_ptr<Reply>& reply) {
  const Json& params = request["params"];
  const auto call = std::ranges::find_if(calls_, [&](const Call& one) {
    return !one.reply && one.client == client && params["requestState"] == one.question_id &&
           params["name"] == one.tool->name &&
           nlohmann::json(arguments_in(params)) == nlohmann::json(one.use.arguments);
  });
  if (call == calls_.end()) return false;
  call->id = request["id"];
  call->reply = reply;
  call->can_elicit = takes_forms(meta_of(request, "clientCapabilities"));
  call->question_id.clear();
  if (const Json& answer = member(member(params, "inputResponses"), "approval"); !answer.is_null())
    call->use.process->answer(is_yes(answer));
  if (advance(*call)) calls_.erase(call);
  return true;
}

void Server::take_answer(const std::string& client, const Json& response) {
  for (Call& call : calls_) {
    if (call.client != client || call.is_stateless || call.question_id.empty() ||
        member(response, "id") != call.question_id)
      continue;
    call.use.process->answer(is_yes(member(response, "result")));
    call.question_id.clear();
  }
}

void Server::cancel_if(const std::function<bool(const Call&)>& is_meant) {
  calls_.remove_if([&](const Call& call) {
    if (!is_meant(call)) return false;
    if (call.use.process) call.use.process->kill();
    return true;
  });
}

void Server::forget(const std::string& client) {
  cancel_if([&client](const Call& call) { return call.client == client; });
  for (const std::shared_ptr<Process>& process : clients_[client].processes) process->kill();
  if (const std::shared_ptr<Process>& closer = clients_[client].session.closer) closer->kill();
  clients_.erase(client);
}

bool Server::must_wait(const Call& call) const {
  const bool is_boxed = !context_.box().empty();
  return call.tool->turn != Tool::Turn::none && std::ranges::any_of(calls_, [&](const Call& other) {
           const bool both_write =
               call.tool->turn == Tool::Turn::among_writers && other.tool->turn == call.tool->turn;
           return other.use.process && (both_write || (is_boxed && other.tool->name != "approve"));
         });
}

void Server::look_after(const std::shared_ptr<Process>& process) {
  if (process && !process->is_reaped() && !contains(processes_, process)) processes_.push_back(process);
}

std::optional<ToolResult> Server::poll_tool(Call& call) {
  try {
    if (!call.pending) {
      if (must_wait(call)) return std::nullopt;
      call.tool->check(call.use.arguments);
      call.pending = call.tool->call(call.use);
    }
    return call.pending();
  } catch (const std::exception& failure) {
    return ToolResult{.is_error = true, .text = to_utf8(context_.redacted(message_of(failure)))};
  }
}

bool Server::advance(Call& call) {
  if (!call.reply) return false;
  const std::optional<ToolResult> result = poll_tool(call);
  look_after(call.use.process);
  look_after(call.use.session.closer);
  if (!result) {
    if (call.use.process && call.use.process->question && call.question_id.empty()) pass_question_on(call);
    return false;
  }
  const bool has_structure = !result->structured.is_null();
  const Json text{{"type", "text"},
                  {"text", has_structure ? to_json_line(result->structured) : result->text}};
  Json answer{{"content", Json::array({text})}, {"isError", result->is_error}};
  if (has_structure && call.tool->gives_structure_to(call.use.session))
    answer["structuredContent"] = result->structured;
  call.reply->send(result_response(call.id, std::move(answer), call.is_stateless), true);
  return true;
}

void Server::pass_question_on(Call& call) {
  Process& process = *call.use.process;
  if (!call.can_elicit) return process.answer(std::nullopt);
  call.question_id = random_hex(16);
  call.asked = Clock::now();
  Json request = elicitation_of(context_.redacted(*process.question));
  if (call.is_stateless) {
    const Json result{{"resultType", "input_required"},
                      {"inputRequests", {{"approval", request}}},
                      {"requestState", call.question_id}};
    return std::exchange(call.reply, nullptr)
        ->send(result_response(std::exchange(call.id, Json::value_t::discarded), result, true), true);
  }
  request.update({{"jsonrpc", "2.0"}, {"id", call.question_id}});
  call.reply->send(request, false);
}

void Server::take_turn(std::vector<pollfd>& waits, Duration longest) {
  // Calls that wait for a time are looked at this often.
  constexpr Duration tick{20};
  const std::size_t others = waits.size();
  for (const std::shared_ptr<Process>& process : processes_) process->add_waits(waits);
  ::poll(waits.data(), waits.size(),
         static_cast<int>((calls_.empty() ? longest : std::min(longest, tick)).count()));
  const pollfd* own = waits.data() + others;
  for (const std::shared_ptr<Process>& process : processes_) process->work(std::exchange(own, own + 3));
  cancel_if([](const Call& call) {
    return call.reply ? call.reply->is_abandoned() : Clock::now() - call.asked > answer_timeout;
  });
  for (auto call = calls_.begin(); call != calls_.end();)
    call = advance(*call) ? calls_.erase(call) : std::next(call);
  processes_.remove_if([](const std::shared_ptr<Process>& process) { return process->is_reaped(); });
}

}  // namespace sbx::mcp
