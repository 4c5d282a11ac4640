#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/risk/word.hpp"

namespace sbx::judging {

class Pipe;

enum class Machine { here, remote, container };

// What a command inherits from the script or the wrapper around it.
struct Context {
  std::optional<std::string> directory;  // absolute and normal; absent where it cannot be known
  std::optional<Word> input;             // a here-document, or what a pipe brings
  Machine machine = Machine::here;
  bool hijacked = false;  // a variable such as PATH was set, so a name may not mean its program
  const Pipe* piped_from = nullptr;
  Pipe* piped_into = nullptr;
};

struct Assignment {
  std::string name;
  Word value;
};

struct SimpleCommand {
  std::vector<Assignment> assignments;
  Words words;  // the program and its arguments; none for a bare assignment
  Context context;
};

}  // namespace sbx::judging
