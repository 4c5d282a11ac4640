#pragma once

#include <tuple>
#include "core/base/text.hpp"
#include "core/model/events.hpp"

namespace sbx {

// A line that says where the sandbox made a command do something else than outside, with the cure.
struct Notice {
  std::string id;  // stable: it goes into the run's attention, and sbx-audit(5) lists it
  std::string text;

  auto fields() { return std::tie(id, text); }
};
using Notices = std::vector<Notice>;

// Some of the programs that a run has started, oldest first.
using ExecTrail = std::vector<ExecCall>;

// COMMANDS are apart by commas: each is a program's name, and words that its arguments must include.
bool is_any_of(const ExecCall& call, std::string_view commands);
// Null if there is none.
const ExecCall* find_exec(const ExecTrail& trail, std::string_view commands);

// What is known before a run, but matters only if that starts one of COMMANDS.
struct Caveat {
  std::string_view commands;
  Notice notice;
  bool needs_failure = false;
};

// "a, b and 3 more"
std::string some_of(Strings names, std::size_t most_shown = 8);

}  // namespace sbx
