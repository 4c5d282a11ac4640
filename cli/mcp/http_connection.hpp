#pragma once

#include "cli/mcp/server.hpp"

namespace sbx::mcp {

struct HttpRequest {
  std::string method, target, body;
  std::map<std::string, std::string> headers;  // by their names in lower case

  std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
};

// One client's socket, and the answer to its current request: JSON if that is one message that comes soon,
// and else a stream of events.
class HttpConnection final : public Reply {
 public:
  struct Handler {
    // Once the header is there. False if it has been answered already, so that no body is taken.
    std::function<bool(HttpConnection&, const HttpRequest&)> admit;
    std::function<void(const std::shared_ptr<HttpConnection>&, const HttpRequest&)> handle;
  };

  explicit HttpConnection(Fd socket);
  ~HttpConnection() override;

  pollfd wait() const;
  static void work(const std::shared_ptr<HttpConnection>& self, short events, const Handler& handler);

  void send(const Json& message, bool is_last) override;
  bool is_abandoned() const override { return !socket_; }

  // BODY is JSON, or null for none.
  void respond(int status, const Json& body);
  void open_stream();
  bool is_answering() const { return is_answering_; }
  void end_stream();

  std::string more_headers;  // for the next response
  std::string client;        // whose request it is answering
  bool errors_set_status = false;

 private:
  struct Parsing;

  void parse(const std::shared_ptr<HttpConnection>& self, const Handler& handler);
  void write_head(int status, const std::string& fields);
  void write_chunk(std::string_view bytes);
  void flush();

  Fd socket_;
  std::unique_ptr<Parsing> parsing_;
  std::string unread_, unsent_;
  Clock::time_point last_sent_ = Clock::now();
  bool is_answering_ = false, is_streaming_ = false, is_closing_ = false;
};

}  // namespace sbx::mcp
