#include "cli/commands/check/batch.hpp"

#include <poll.h>

#include <nlohmann/json.hpp>

#include "cli/output/print.hpp"
#include "cli/output/verdict.hpp"
#include "core/base/error.hpp"
#include "core/base/json.hpp"
#include "core/sys/fd.hpp"

namespace sbx {
namespace {

// Room for the longest script that is judged, even with every byte of it escaped.
constexpr std::size_t longest_line = 8 << 20;
constexpr std::size_t chunk_size = 64 << 10;

// Picks "command" out of a line and keeps nothing else, whatever the other fields hold.
class RequestReader final : public Json::json_sax_t {
 public:
  std::optional<std::string> command;
  int commands_named = 0;

  bool key(string_t& name) override {
    is_command_next_ = depth_ == 1 && name == "command";
    commands_named += is_command_next_ ? 1 : 0;
    return true;
  }
  bool string(string_t& text) override {
    if (is_command_next_) command = std::move(text);
    return step(0);
  }
  bool start_object(std::size_t) override { return step(1); }
  bool end_object() override { return step(-1); }
  bool start_array(std::size_t) override { return step(1); }
  bool end_array() override { return step(-1); }
  bool null() override { return step(0); }
  bool boolean(bool) override { return step(0); }
  bool number_integer(number_integer_t) override { return step(0); }
  bool number_unsigned(number_unsigned_t) override { return step(0); }
  bool number_float(number_float_t, const string_t&) override { return step(0); }
  bool binary(binary_t&) override { return step(0); }
  bool parse_error(std::size_t, const std::string&, const Json::exception&) override { return false; }

 private:
  bool step(int deeper) {
    depth_ += deeper;
    is_command_next_ = false;
    return true;
  }

  int depth_ = 0;
  bool is_command_next_ = false;
};

std::string command_in(std::string_view line) {
  constexpr const char* cure = R"(write {"command": "SCRIPT"}, in UTF-8 and on one line)";
  RequestReader reader;
  // The parser would take a NUL for the end of the line.
  if (contains(line, '\0') || !Json::sax_parse(line, &reader)) throw Error("not valid JSON", cure);
  // Whoever runs the command might pick the other one.
  if (reader.commands_named > 1) throw Error("\"command\" is given twice", cure);
  if (!reader.command) throw Error("no \"command\" that is text", cure);
  return std::move(*reader.command);
}

// Empty at the end of the input.
std::string_view read_chunk(std::string& buffer) {
  while (true) {
    const ssize_t count = retry([&] { return ::read(STDIN_FILENO, buffer.data(), buffer.size()); });
    if (count >= 0) return {buffer.data(), static_cast<std::size_t>(count)};
    if (errno != EAGAIN) throw system_error("read standard input", errno);
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    ::poll(&input, 1, -1);
  }
}

class Batch {
 public:
  explicit Batch(const ScriptJudge& judge) : judge_(judge) {}

  void take(std::string_view chunk) {
    for (std::size_t end = 0; (end = chunk.find('\n')) != std::string_view::npos;
         chunk.remove_prefix(end + 1)) {
      extend_line(chunk.substr(0, end));
      end_line();
    }
    extend_line(chunk);
    print(std::exchange(answers_, {}));
  }

  void finish() {
    if (!line_.empty()) take("\n");
  }

 private:
  // A line that is too long is answered at once, since its end may never come.
  void extend_line(std::string_view part) {
    if (is_answered_) return;
    line_ += part;
    if (line_.size() <= longest_line) return;
    fail("longer than 8 MB; put the script in a file");
    line_.clear();
    is_answered_ = true;
  }

  void end_line() {
    try {
      if (!is_answered_) answers_ += verdict_as_json(judge_(command_in(line_)));
    } catch (const std::exception& failure) {
      fail(message_of(failure));
    }
    line_.clear();
    is_answered_ = false;
    ++line_number_;
  }

  void fail(std::string_view message) {
    answers_ += failure_as_json(cat("line ", line_number_, ": ", message));
  }

  const ScriptJudge& judge_;
  std::string line_, answers_;
  std::size_t line_number_ = 1;
  bool is_answered_ = false;
};

}  // namespace

void answer_batch(const ScriptJudge& judge) {
  Batch batch(judge);
  std::string buffer(chunk_size, '\0');
  for (std::string_view chunk; !(chunk = read_chunk(buffer)).empty();) batch.take(chunk);
  batch.finish();
}

}  // namespace sbx
