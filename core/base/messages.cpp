#include "core/base/messages.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <cstdlib>

#include "core/base/escape.hpp"

namespace sbx {
namespace {

class FunctionSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  explicit FunctionSink(std::function<void(const std::string&)> take) : take_(std::move(take)) {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    take_({message.payload.begin(), message.payload.end()});
  }
  void flush_() override {}

  std::function<void(const std::string&)> take_;
};

// It gets its sink with its first message, since most runs say nothing.
spdlog::logger& logger() {
  static spdlog::logger one("sbx");
  return one;
}

void say(spdlog::level::level_enum level, std::string_view message, const char* pattern = "%n: %v") {
  if (!logger().should_log(level)) return;
  if (logger().sinks().empty()) logger().sinks() = {std::make_shared<spdlog::sinks::stderr_sink_st>()};
  logger().set_pattern(pattern);
  const std::string line = printable(message);
  logger().log(level, spdlog::string_view_t(line));
}

}  // namespace

void set_verbosity(Verbosity verbosity) {
  constexpr spdlog::level::level_enum levels[] = {spdlog::level::warn, spdlog::level::info,
                                                  spdlog::level::debug};
  logger().set_level(levels[static_cast<std::size_t>(verbosity)]);
}

void set_message_sink(std::function<void(const std::string&)> sink) {
  logger().sinks() = {std::make_shared<FunctionSink>(std::move(sink))};
}

void warn(std::string_view message) { say(spdlog::level::warn, message); }

void note(std::string_view message) { say(spdlog::level::info, message); }

void aside(std::string_view message) {
  const bool is_diverted =
      !logger().sinks().empty() && dynamic_cast<FunctionSink*>(logger().sinks()[0].get()) != nullptr;
  if (is_diverted || ::isatty(STDERR_FILENO) == 0) return;
  const char* no_colour = std::getenv("NO_COLOR");
  say(spdlog::level::info, message,
      no_colour != nullptr && *no_colour != '\0' ? "%n: %v" : "\x1b[2m%n: %v\x1b[0m");
}

void trace(std::string_view message) { say(spdlog::level::debug, message); }

}  // namespace sbx
