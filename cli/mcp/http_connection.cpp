#include "cli/mcp/http_connection.hpp"

#include <sys/socket.h>

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <charconv>

namespace sbx::mcp {

namespace http = boost::beast::http;

struct HttpConnection::Parsing {
  http::request_parser<http::string_body> parser;
  std::optional<HttpRequest> request;  // once the header is there
};

HttpConnection::HttpConnection(Fd socket) : socket_(std::move(socket)) {}
HttpConnection::~HttpConnection() = default;

pollfd HttpConnection::wait() const {
  return {socket_.get(), static_cast<short>(POLLIN | (unsent_.empty() ? 0 : POLLOUT)), 0};
}

void HttpConnection::work(const std::shared_ptr<HttpConnection>& self, short events, const Handler& handler) {
  // Clients give up on a silent server.
  constexpr std::chrono::seconds longest_silence{15}, longest_idle{60};
  constexpr std::size_t most_unread = 256 << 10;
  HttpConnection& it = *self;
  if ((events & ~POLLOUT) != 0) {
    std::array<char, 65536> buffer;
    const ssize_t size = ::recv(it.socket_.get(), buffer.data(), buffer.size(), 0);
    if (size > 0 && !it.is_closing_) it.unread_.append(buffer.data(), size);
    if (size == 0 || (size < 0 && errno != EAGAIN) || it.unread_.size() > most_unread)
      return it.socket_.reset();
  }
  while (!it.is_answering_ && !it.is_closing_ && it.unsent_.empty() && !it.unread_.empty()) {
    const std::size_t before = it.unread_.size();
    it.parse(self, handler);
    if (it.unread_.size() == before) break;
  }
  const Clock::duration silence = Clock::now() - it.last_sent_;
  if (it.is_answering_ && it.unsent_.empty() && silence > longest_silence) {
    it.open_stream();
    it.write_chunk(":\n\n");
  }
  if (silence > longest_idle) it.socket_.reset();
  it.flush();
}

void HttpConnection::parse(const std::shared_ptr<HttpConnection>& self, const Handler& handler) {
  if (!parsing_) {
    parsing_ = std::make_unique<Parsing>();
    parsing_->parser.body_limit(largest_message);
    parsing_->parser.header_limit(32 << 10);
  }
  auto& [parser, request] = *parsing_;
  boost::beast::error_code fault;
  unread_.erase(0, parser.put(boost::asio::const_buffer(unread_.data(), unread_.size()), fault));
  if (fault && fault != http::error::need_more) {
    is_closing_ = true;
    const bool is_large = fault == http::error::body_limit;
    return respond(is_large ? 413 : 400,
                   error_response(nullptr, fault::invalid_request,
                                  is_large ? "The message is larger than 8 MiB" : "Not valid HTTP"));
  }
  if (parser.is_header_done() && !request) {
    request = {parser.get().method_string(), parser.get().target()};
    for (const auto& field : parser.get()) {
      std::string& value = request->headers[to_lower(field.name_string())];
      value += cat(value.empty() ? "" : ", ", std::string_view(field.value()));
    }
    is_closing_ = true;
    if (!handler.admit(*this, *request)) return;
    is_closing_ = false;
    if (to_lower(request->header("expect")) == "100-continue") unsent_ += "HTTP/1.1 100 Continue\r\n\r\n";
    flush();
  }
  if (!parser.is_done()) return;
  request->body = std::move(parser.get().body());
  is_closing_ = !parser.keep_alive();
  is_answering_ = true;
  last_sent_ = Clock::now();
  handler.handle(self, *std::exchange(parsing_, nullptr)->request);
}

void HttpConnection::write_head(int status, const std::string& fields) {
  unsent_ +=
      cat("HTTP/1.1 ", status, ' ', std::string_view(http::obsolete_reason(http::int_to_status(status))),
          "\r\n", std::exchange(more_headers, {}), fields, is_closing_ ? "Connection: close\r\n" : "",
          "Cache-Control: no-store\r\n\r\n");
}

void HttpConnection::write_chunk(std::string_view bytes) {
  std::array<char, 16> size{};
  unsent_.append(size.data(), std::to_chars(size.begin(), size.end(), bytes.size(), 16).ptr)
      .append("\r\n")
      .append(bytes)
      .append("\r\n");
}

void HttpConnection::respond(int status, const Json& body) {
  const std::string text = body.is_null() ? "" : to_json_line(body);
  write_head(status, cat(text.empty() ? "" : "Content-Type: application/json\r\n",
                         "Content-Length: ", text.size(), "\r\n"));
  unsent_ += text;
  is_answering_ = false;
  flush();
}

void HttpConnection::open_stream() {
  if (!std::exchange(is_streaming_, true))
    write_head(200,
               "Content-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\nX-Accel-Buffering: no\r\n");
}

void HttpConnection::end_stream() {
  open_stream();
  write_chunk("");
  is_answering_ = is_streaming_ = false;
  flush();
}

void HttpConnection::send(const Json& message, bool is_last) {
  if (is_last && !is_streaming_) {
    const Json& code = member(member(message, "error"), "code");
    const bool is_malformed =
        code.is_number() && contains(std::array{fault::parse, fault::invalid_request}, code.get<int>());
    return respond(code.is_null() || !(errors_set_status || is_malformed) ? 200
                   : code == fault::no_such_method                        ? 404
                                                                          : 400,
                   message);
  }
  open_stream();
  write_chunk(cat("event: message\ndata: ", to_json_line(message), "\n\n"));
  is_last ? end_stream() : flush();
}

void HttpConnection::flush() {
  const ssize_t size =
      unsent_.empty() ? 0 : ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (size < 0 && errno != EAGAIN) return socket_.reset();
  if (size <= 0) return;
  unsent_.erase(0, size);
  last_sent_ = Clock::now();
  // To close with input unread would reset the connection, and the client would lose the answer.
  if (unsent_.empty() && is_closing_ && !is_answering_) ::shutdown(socket_.get(), SHUT_WR);
}

}  // namespace sbx::mcp
