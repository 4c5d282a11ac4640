#pragma once

#include <array>
#include <string_view>

namespace sbx::judging {

// What a program does with an operand, or with an option's value.
enum class Role {
  text,
  // A path:
  read,
  search,   // reads, with all below it
  write,    // creates, edits or appends
  replace,  // overwrites
  move,
  remove,
  erase,  // removes, with all below it
  mode,   // changes the permissions or the owner
  modes,  // of all below it too
  // Text that may hold a path:
  upload,     // @FILE, NAME=@FILE
  mount,      // FILE:TARGET
  directory,  // where the other paths start
  // Code:
  assign,  // NAME=VALUE for the command that it runs
  script,  // shell text
  source,  // text in another language
  query,   // statements for a database
  // These take all the words that follow, options too:
  code,         // a file of code, and its arguments
  rest,         // nothing that can be judged
  line,         // shell text, joined with spaces
  command,      // an argv
  env_command,  // assignments, then an argv
};

inline constexpr std::array<std::string_view, 22> role_names{
    "text",  "read",  "search", "write", "replace",   "move",       "remove", "erase",
    "mode",  "modes", "upload", "mount", "directory", "assign",     "script", "source",
    "query", "code",  "rest",   "line",  "command",   "env_command"};

constexpr Role role_named(std::string_view name) {
  if (name.ends_with('*')) name.remove_suffix(1);
  for (std::size_t i = 0; i < role_names.size(); ++i) {
    if (role_names[i] == name) return static_cast<Role>(i);
  }
  return Role::text;
}

constexpr bool takes_the_rest(Role role) { return role >= Role::code; }

}  // namespace sbx::judging
