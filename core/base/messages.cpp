#include "core/base/messages.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include "core/base/escape.hpp"

namespace sbx {
namespace {

spdlog::level::level_enum lowest_shown = spdlog::level::info;
std::function<void(const std::string&)> message_sink;

void say(spdlog::level::level_enum level, std::string_view message) {
  if (level < lowest_shown) return;
  if (message_sink) return message_sink(printable(message));
  // Built on first use, since most runs say nothing.
  static spdlog::logger logger = [] {
    spdlog::logger made("sbx", std::make_shared<spdlog::sinks::stderr_sink_st>());
    made.set_pattern("%n: %v");
    made.set_level(spdlog::level::trace);
    return made;
  }();
  const std::string line = printable(message);
  logger.log(level, spdlog::string_view_t(line));
}

}  // namespace

void set_verbosity(Verbosity verbosity) {
  switch (verbosity) {
    case Verbosity::quiet:
      lowest_shown = spdlog::level::warn;
      break;
    case Verbosity::normal:
      lowest_shown = spdlog::level::info;
      break;
    case Verbosity::verbose:
      lowest_shown = spdlog::level::debug;
      break;
  }
}

void set_message_sink(std::function<void(const std::string&)> sink) { message_sink = std::move(sink); }

void warn(std::string_view message) { say(spdlog::level::warn, message); }
void note(std::string_view message) { say(spdlog::level::info, message); }

void aside(std::string_view message) {
  if (message_sink || lowest_shown > spdlog::level::info || ::isatty(STDERR_FILENO) == 0) return;
  const char* no_colour = std::getenv("NO_COLOR");
  const bool is_plain = no_colour != nullptr && *no_colour != '\0';
  std::fputs(
      cat(is_plain ? "" : "\x1b[2m", "sbx: ", printable(message), is_plain ? "\n" : "\x1b[0m\n").c_str(),
      stderr);
}

void trace(std::string_view message) { say(spdlog::level::debug, message); }

}  // namespace sbx
