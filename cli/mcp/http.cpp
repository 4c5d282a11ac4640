#include <netinet/in.h>
#include <netinet/tcp.h>

#include "cli/mcp/http_connection.hpp"
#include "cli/mcp/server.hpp"
#include "cli/output/print.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/digest.hpp"
#include "core/base/escape.hpp"
#include "core/net/address.hpp"

namespace sbx::mcp {
namespace {

using ConnectionPointer = std::shared_ptr<HttpConnection>;

constexpr std::size_t most_connections = 512, most_clients = 256;
// A client that had a stream open and has not come back with another has gone.
constexpr std::chrono::seconds timeout_after_stream{3};
constexpr std::chrono::minutes silence_timeout{30};

bool is_local(std::string_view authority) {
  const std::optional<net::Authority> parts = net::split_authority(authority);
  return parts && contains(std::array{"localhost", "127.0.0.1", "::1"}, to_lower(parts->host));
}

bool is_local_origin(std::string_view origin) {
  return (origin.starts_with("http://") || origin.starts_with("https://")) &&
         is_local(origin.substr(origin.find("//") + 2));
}

std::string decoded_header(const std::string& value) {
  const bool is_encoded = value.starts_with("=?base64?") && value.ends_with("?=") && value.size() >= 11;
  return is_encoded ? from_base64(value.substr(9, value.size() - 11)).value_or("") : value;
}

bool headers_match(const HttpRequest& request, const Json& message) {
  const Json& method = member(message, "method");
  return meta_of(message, "protocolVersion") == request.header("mcp-protocol-version") &&
         method == request.header("mcp-method") &&
         (method != "tools/call" ||
          member(member(message, "params"), "name") == decoded_header(request.header("mcp-name")));
}

class HttpServer {
 public:
  HttpServer(Server& server, int port, const std::string& token)
      : server_(server),
        listener_(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
        token_digest_(sha256_hex(token)) {
    sockaddr_storage address = net::Endpoint{net::loopback_v4(), port}.raw();
    socklen_t size = sizeof address;
    auto* raw = reinterpret_cast<sockaddr*>(&address);
    const int on = 1;
    ::setsockopt(listener_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    ::setsockopt(listener_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (::bind(listener_.get(), raw, size) != 0 || ::listen(listener_.get(), SOMAXCONN) != 0 ||
        ::getsockname(listener_.get(), raw, &size) != 0)
      throw system_error(cat("listen on port ", port), errno, "name another, or none");
    url = cat("http://127.0.0.1:", net::Endpoint::from(address).port, "/mcp");
  }

  void take_turn() {
    std::vector<pollfd> waits{{connections_.size() < most_connections ? listener_.get() : -1, POLLIN, 0}};
    for (const ConnectionPointer& connection : connections_) waits.push_back(connection->wait());
    server_.take_turn(waits, std::chrono::seconds(1));
    const HttpConnection::Handler handler{std::bind_front(&HttpServer::admit, this),
                                          std::bind_front(&HttpServer::handle, this)};
    const pollfd* wait = waits.data();
    for (const ConnectionPointer& connection : connections_) {
      HttpConnection::work(connection, (++wait)->revents, handler);
      // Its call has been cancelled, or its session ended.
      if (connection->is_answering() && connection.use_count() == 1) connection->end_stream();
      if (const auto known = clients_.find(connection->client);
          known != clients_.end() && connection->is_answering())
        known->second.seen = Clock::now();
    }
    std::erase_if(connections_,
                  [](const ConnectionPointer& connection) { return connection->is_abandoned(); });
    if (Fd socket(waits[0].revents != 0
                      ? ::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)
                      : -1);
        socket)
      connections_.push_back(std::make_shared<HttpConnection>(std::move(socket)));
    forget_absent_clients();
  }

  std::string url;

 private:
  struct Presence {
    Clock::time_point seen = Clock::now();
    ConnectionPointer stream;
  };

  static void turn_away(HttpConnection& connection, int status, std::string_view reason,
                        const Json& message = Json()) {
    connection.respond(status, error_response(member(message, "id"), fault::invalid_request, reason));
  }

  bool admit(HttpConnection& connection, const HttpRequest& request) const {
    const std::string login = request.header("authorization");
    if (!is_local(request.header("host")) ||
        (request.headers.contains("origin") && !is_local_origin(request.header("origin")))) {
      turn_away(connection, 403, "Only for this machine's own clients");
    } else if (!to_lower(login).starts_with("bearer ") ||
               sha256_hex(trim(login.substr(7))) != token_digest_) {
      // Digests are compared, so that the time taken tells nothing of the token.
      connection.more_headers = "WWW-Authenticate: Bearer\r\n";
      turn_away(connection, 401, "The bearer token is missing or wrong");
    } else if (request.target.substr(0, request.target.find('?')) != "/mcp") {
      turn_away(connection, 404, "The endpoint is /mcp");
    } else {
      return true;
    }
    return false;
  }

  void handle(const ConnectionPointer& connection, const HttpRequest& request) {
    const std::string session = request.header("mcp-session-id"),
                      version = request.header("mcp-protocol-version");
    const Json message = parse_message(request.body);
    const bool is_post = request.method == "POST";
    connection->client.clear();
    connection->errors_set_status = is_stateless(message);
    const bool may_be_batch = message.is_array() && !session.empty();
    if (is_post && !message.is_object() && !may_be_batch)
      return void(server_.receive("", message, connection));
    if (is_post && (connection->errors_set_status || version == stateless_version))
      return handle_stateless(connection, request, message);
    if (is_post && member(message, "method") == "initialize") {
      const std::string id = random_hex(16);
      connection->more_headers = cat("Mcp-Session-Id: ", id, "\r\n");
      return pass_on(connection, "session " + id, message);
    }
    if (!is_post && (session.empty() || (request.method != "GET" && request.method != "DELETE"))) {
      connection->more_headers = "Allow: POST\r\n";
      return turn_away(*connection, 405, "Use POST");
    }
    if (!version.empty() && !contains(session_versions, version) && version != stateless_version)
      return connection->respond(400, version_refusal(member(message, "id"), to_utf8(version)));
    const auto known = clients_.find("session " + session);
    if (known == clients_.end())
      return turn_away(*connection, session.empty() ? 400 : 404, "There is no such session; initialize first",
                       message);
    if (version == stateless_version) return turn_away(*connection, 400, "That version has no sessions");
    if (is_post) return pass_on(connection, known->first, message);
    if (request.method == "GET") {
      connection->client = known->first;
      known->second.stream = connection;
      return connection->open_stream();
    }
    server_.forget(known->first);
    clients_.erase(known);
    connection->respond(200, nullptr);
  }

  void handle_stateless(const ConnectionPointer& connection, const HttpRequest& request,
                        const Json& message) {
    const Json& id = member(message, "id");
    // These clients cancel by closing the connection. An id may be that of another client with the same name.
    if (!message.contains("id") && member(message, "method") == "notifications/cancelled")
      return connection->respond(202, nullptr);
    if (message.contains("id") && !meta_of(message, "protocolVersion").is_string())
      return connection->respond(400, error_response(id, fault::invalid_params, lacks_version));
    if (message.contains("id") && !headers_match(request, message))
      return connection->respond(
          400, error_response(id, fault::header_mismatch, "The MCP headers do not match the body"));
    // With no session, all that tells clients apart is what they call themselves.
    pass_on(connection, "as " + sha256_hex(to_json_line(meta_of(message, "clientInfo"))), message);
  }

  void pass_on(const ConnectionPointer& connection, const std::string& client, const Json& message) {
    if (!clients_.contains(client) && clients_.size() >= most_clients)
      return turn_away(*connection, 503, "Too many clients", message);
    clients_[connection->client = client].seen = Clock::now();
    if (!server_.receive(client, message, connection)) connection->respond(202, nullptr);
  }

  void forget_absent_clients() {
    std::erase_if(clients_, [this](const auto& client) {
      const auto& [seen, stream] = client.second;
      const bool has_gone =
          Clock::now() - seen > (stream && stream->is_abandoned() ? timeout_after_stream : silence_timeout);
      if (has_gone) server_.forget(client.first);
      return has_gone;
    });
  }

  Server& server_;
  Fd listener_;
  std::string token_digest_;
  std::vector<ConnectionPointer> connections_;
  std::map<std::string, Presence> clients_;
};

}  // namespace

void serve_http(Server& server, int port, const std::string& token, bool prints_token) {
  HttpServer http(server, port, token);
  Json address{{"url", http.url}};
  if (prints_token) address["token"] = token;
  print(to_json_line(address) + '\n');
  for (;;) http.take_turn();
}

}  // namespace sbx::mcp
