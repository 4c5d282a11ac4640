#pragma once

#include <functional>
#include <string>
#include <string_view>

// sbx's own messages: one printable line each on stderr, starting with "sbx: ".
namespace sbx {

enum class Verbosity { quiet, normal, verbose };

void set_verbosity(Verbosity verbosity);
// From now on messages go there, without their prefix, instead of to stderr.
void set_message_sink(std::function<void(const std::string&)> sink);

// Failures, and warnings that protection is missing: shown even under -q.
void warn(std::string_view message);
// Hints: not shown under -q.
void note(std::string_view message);
// The least of hints: dim, and only on a terminal.
void aside(std::string_view message);
// Steps: shown under -v.
void trace(std::string_view message);

}  // namespace sbx
