#include "cli/mcp/server.hpp"

namespace sbx::mcp {
namespace {

class LineReply final : public Reply {
 public:
  void send(const Json& message, bool /*is_last*/) override {
    is_broken_ = is_broken_ || !write_all(STDOUT_FILENO, to_json_line(message) + '\n');
  }
  bool is_abandoned() const override { return is_broken_; }

 private:
  bool is_broken_ = false;
};

class LineReader {
 public:
  LineReader(Server& server, std::shared_ptr<Reply> reply) : server_(server), reply_(std::move(reply)) {}

  void take(std::string_view bytes) {
    for (std::size_t end = 0; !bytes.empty(); bytes.remove_prefix(std::min(end + 1, bytes.size()))) {
      end = std::min(bytes.find('\n'), bytes.size());
      if (line_.size() <= largest_message) line_ += bytes.substr(0, end);
      if (end < bytes.size()) end_line();
    }
  }

  void end_line() {
    const std::string line = std::exchange(line_, {});
    if (line.size() > largest_message) {
      reply_->send(error_response(nullptr, fault::invalid_request, "The message is larger than 8 MiB"), true);
    } else if (!trim(line).empty()) {
      server_.receive("", parse_message(line), reply_);
    }
  }

 private:
  Server& server_;
  std::shared_ptr<Reply> reply_;
  std::string line_;
};

}  // namespace

void serve_stdio(Server& server) {
  // For requests that were piped in with nothing after them.
  constexpr std::chrono::seconds last_grace{1};
  const auto reply = std::make_shared<LineReply>();
  LineReader reader(server, reply);
  std::optional<Clock::time_point> end;
  while (!reply->is_abandoned() && (!end || (server.has_calls() && Clock::now() < *end))) {
    std::vector<pollfd> waits{{end ? -1 : STDIN_FILENO, POLLIN, 0}};
    server.take_turn(waits, std::chrono::hours(1));
    if (waits[0].revents == 0) continue;
    std::array<char, 65536> buffer;
    const ssize_t size = ::read(STDIN_FILENO, buffer.data(), buffer.size());
    if (size > 0) reader.take({buffer.data(), static_cast<std::size_t>(size)});
    if (size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR))) continue;
    reader.end_line();
    end = Clock::now() + last_grace;
  }
  server.forget("");
  for (std::vector<pollfd> none; !server.is_idle(); none.clear())
    server.take_turn(none, std::chrono::seconds(1));
}

}  // namespace sbx::mcp
