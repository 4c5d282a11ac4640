#pragma once

#include <string>
#include <string_view>

#include "core/base/json.hpp"
#include "core/base/text.hpp"

namespace sbx {

// What a call of one of an agent's own tools would do.
struct ToolUse {
  enum class Kind {
    other,
    shell,
    unconfinable,  // runs commands in a way that cannot be wrapped
    read,
    search,  // reads all that lies below its paths
    write,
  };

  Kind kind = Kind::other;
  std::string script;
  Strings paths;  // as the agent spells them
  // A pattern may lead out of the paths, or one of them is no text.
  bool has_unknown_paths = false;
};

ToolUse read_tool_use(std::string_view tool, const Json& input);

// Empty unless it is text. Unlike text_field(), it takes no other field for an encoded form of this one.
std::string agents_text(const Json& object, std::string_view key);

// PATH, and all that an agent may make of it: some trim it, or take it for a URL or a mention.
Strings readings_of_path(const std::string& path);

}  // namespace sbx
