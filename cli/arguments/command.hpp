#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/text.hpp"

namespace sbx {

// Commands and options are plain data, which parsing, --help and completion all read.
struct Option {
  std::string_view name;   // without the dashes
  std::string_view value;  // "FILE", "DIR", "PATH", "RUN", "a|b|c", ...; empty for a switch
  std::string_view help;
  char letter = 0;
  bool repeatable = false;
};

struct Arguments {
  std::map<std::string, Strings, std::less<>> options;
  Strings operands;  // for a command that takes a program, its argv

  bool has(std::string_view name) const { return options.contains(name); }
  Strings all(std::string_view name) const { return has(name) ? options.find(name)->second : Strings(); }
  std::optional<std::string> value(std::string_view name) const {
    return has(name) ? std::optional(options.find(name)->second.back()) : std::nullopt;
  }
};

namespace exit_code {
inline constexpr int yes = 0;
inline constexpr int no = 1;
inline constexpr int usage = 2;
}  // namespace exit_code

struct Command {
  std::string_view name;  // "doctor", "audit show"
  std::string_view summary;
  // "RUN", "[FILE]", "NAME PATH"; one that starts with "--" is a program and its arguments.
  std::string_view operands;
  std::vector<Option> (*options)() = nullptr;
  // Turns the arguments into the work to do. An Error from here is wrong usage; one from the work is a "no".
  using Work = std::function<int()>;
  Work (*prepare)(const Arguments&) = nullptr;
  // Reports wrong usage and gives the exit code, for a command that has its own way to do so.
  int (*reject)(const Strings& words, const std::string& message) = nullptr;
  // Whether "sbx audit" alone means this one of the "audit ..." commands.
  bool is_default_of_group = false;

  bool takes_program() const { return operands.starts_with("--"); }
};

inline constexpr Option json_option{"json", "", "print JSON"};

}  // namespace sbx
