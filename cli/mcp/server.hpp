#pragma once

#include <map>

#include "cli/mcp/protocol.hpp"
#include "cli/mcp/tool.hpp"

namespace sbx::mcp {

// The way back for one request.
class Reply {
 public:
  virtual ~Reply() = default;
  // IS_LAST for its response.
  virtual void send(const Json& message, bool is_last) = 0;
  // Whether the client has stopped listening.
  virtual bool is_abandoned() const { return false; }
};

// Serves the tools, whatever the transport. A client is known by a name that the transport gives it.
class Server {
 public:
  Server(const ServerContext& context, std::vector<Tool> tools)
      : context_(context), tools_(std::move(tools)) {}

  // False if there will be no response, since MESSAGE is a notification or itself a response.
  bool receive(const std::string& client, const Json& message, const std::shared_ptr<Reply>& reply);
  // Ends its calls and its processes.
  void forget(const std::string& client);
  bool has_calls() const { return !calls_.empty(); }
  bool is_idle() const { return calls_.empty() && processes_.empty(); }

  // Waits for WAITS and for its own, and gets on with its calls.
  void take_turn(std::vector<pollfd>& waits, Duration longest);

 private:
  struct Client {
    bool can_elicit = false, may_batch = false;
    ClientSession session;
    Processes processes;
  };
  struct Call {
    std::string client;
    Json id;
    std::shared_ptr<Reply> reply;  // none while a stateless client has yet to come back with an answer
    const Tool* tool;
    ToolCall use;
    bool is_stateless, can_elicit;
    Pending pending;
    std::string question_id;
    Clock::time_point asked;
  };

  bool receive_batch(const std::string& client, const Json& messages, const std::shared_ptr<Reply>& reply);
  bool receive_one(const std::string& client, const Json& message, const std::shared_ptr<Reply>& reply);
  Json respond(Client& client, const Json& request) const;
  void call_tool(const std::string& client, const Json& request, const std::shared_ptr<Reply>& reply);
  bool resume(const std::string& client, const Json& request, const std::shared_ptr<Reply>& reply);
  void take_answer(const std::string& client, const Json& response);
  void cancel_if(const std::function<bool(const Call&)>& is_meant);

  // True once it has been answered.
  bool advance(Call& call);
  bool must_wait(const Call& call) const;
  void look_after(const std::shared_ptr<Process>& process);
  std::optional<ToolResult> poll_tool(Call& call);
  void pass_question_on(Call& call);

  const ServerContext& context_;
  std::vector<Tool> tools_;
  std::map<std::string, Client> clients_;
  std::list<Call> calls_;
  Processes processes_;
};

// A message to a line. Returns when stdin has ended.
void serve_stdio(Server& server);

// Streamable HTTP at /mcp on the loopback. PORT 0 is any. It prints its URL, and never returns.
[[noreturn]] void serve_http(Server& server, int port, const std::string& token, bool prints_token);

}  // namespace sbx::mcp
