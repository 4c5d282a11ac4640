#pragma once

#include <string>

#include "core/base/error.hpp"
#include "policy/shell/parse.hpp"

namespace sbx::shell {

// A word as text that shows its parts: quoted ones in <>, and every expansion in one spelling.
inline std::string sketch(const Word& word) {
  std::string text;
  for (const Part& part : word.parts) {
    Strings words;
    for (const Word& inner : part.words) words.push_back(sketch(inner));
    const std::string commands = join(programs_in(Script{part.commands}), " ");
    std::string shown;
    switch (part.kind) {
      case Part::Kind::literal:
        shown = part.text;
        break;
      case Part::Kind::tilde:
        shown = cat("home(", part.text, ')');
        break;
      case Part::Kind::parameter:
        shown = cat("var(", part.prefix != '\0' ? cat(part.prefix, ' ') : "", part.text,
                    part.index ? cat('[', sketch(*part.index), ']') : "",
                    part.operation.empty() ? "" : cat(' ', part.operation, ' ', join(words, ",")), ')');
        break;
      case Part::Kind::command:
      case Part::Kind::process:
        shown = cat(part.operation, "run(", commands, ')');
        break;
      case Part::Kind::arithmetic:
        shown = cat("math(", join(words, ","), ')');
        break;
      case Part::Kind::array:
        shown = cat("array(", join(words, ","), ')');
        break;
    }
    text += part.quoted ? cat('<', shown, '>') : shown;
  }
  return text;
}

// The programs of SOURCE, or its error.
inline std::string outcome_of(std::string_view source) {
  const Script script = parse(source);
  return script.error ? "error: " + script.error->reason : join(programs_in(script), " ");
}

inline Command only_command(std::string_view source) {
  const Script script = parse(source);
  if (script.error) throw Error(script.error->reason);
  return script.commands.at(0).commands.at(0);
}

struct Example {
  std::string_view source;
  std::string_view expected;
};

}  // namespace sbx::shell
