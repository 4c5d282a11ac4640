#pragma once

#include <functional>
#include <string_view>

#include "core/model/verdict.hpp"

namespace sbx {

using ScriptJudge = std::function<Verdict(std::string_view script)>;

// Answers each line of standard input, {"command": "SCRIPT"}, with a line of JSON, until the input ends.
// No answer is held back while sbx waits for input. Throws only if a stream fails.
void answer_batch(const ScriptJudge& judge);

}  // namespace sbx
