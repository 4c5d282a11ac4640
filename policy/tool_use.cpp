#include "policy/tool_use.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "core/base/escape.hpp"
#include "core/base/path.hpp"

namespace sbx {
namespace {

struct AgentTool {
  std::string_view names;  // in lower case
  ToolUse::Kind kind;
  std::string_view pattern_field;  // names files by wildcards
  bool starts_here = false;        // so it needs no path
  bool takes_patch = false;
};

constexpr AgentTool agent_tools[] = {
    {"bash shell run_shell_command execute_command run_terminal_cmd monitor", ToolUse::Kind::shell},
    {"powershell write_powershell write_bash", ToolUse::Kind::unconfinable},
    {"read read_file notebookread view view_image lsp list_directory", ToolUse::Kind::read},
    {"ls list", ToolUse::Kind::read, "", true},
    {"glob", ToolUse::Kind::read, "pattern", true},
    {"grep rg grep_search search_file_content", ToolUse::Kind::search, "", true},
    {"read_many_files", ToolUse::Kind::search, "include"},
    {"write write_file edit multiedit notebookedit replace create str_replace str_replace_editor insert",
     ToolUse::Kind::write},
    {"apply_patch patch", ToolUse::Kind::write, "", false, true},
};

constexpr std::string_view tool_path_fields[] = {"file_path", "filePath", "notebook_path", "absolute_path",
                                                 "dir_path",  "path",     "paths"};

// The texts in a field that holds one, or a list.
Strings texts_in(const Json& input, std::string_view key, ToolUse& use) {
  const Json* field = find_field(input, key);
  Strings texts;
  if (field == nullptr) return texts;
  if (field->is_object()) use.has_unknown_paths = true;
  // A single value iterates as itself, and null as nothing.
  for (const Json& item : *field) {
    if (!item.is_string() || contains(item.get_ref<const std::string&>(), '\0')) {
      use.has_unknown_paths = true;
    } else if (!item.get_ref<const std::string&>().empty()) {
      texts.push_back(item.get<std::string>());
    }
  }
  return texts;
}

void add_patched_paths(std::string_view patch, ToolUse& use) {
  for (const std::string_view line : split(patch, '\n')) {
    if (line.starts_with('+') || line.starts_with('-')) continue;
    for (const std::string_view mark :
         {"*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"}) {
      const std::size_t at = line.find(mark);
      if (at == std::string_view::npos) continue;
      use.paths.emplace_back(trim(line.substr(at + mark.size())));
      use.has_unknown_paths = use.has_unknown_paths || contains(line, '\0');
    }
  }
}

// Each pattern stands for the directory in which its wildcards start.
void narrow_to_patterns(const Strings& patterns, ToolUse& use) {
  const Strings bases = use.paths.empty() ? Strings{"."} : use.paths;
  for (const std::string& pattern : patterns) {
    const std::size_t wild = pattern.find_first_of("*?[{(\\!");
    const std::size_t end = wild == std::string::npos ? pattern.size() : pattern.rfind('/', wild) + 1;
    const std::string_view rest = std::string_view(pattern).substr(end);
    use.has_unknown_paths =
        use.has_unknown_paths || mentions(rest, "..") ||
        (end == 0 && std::ranges::any_of(std::array{"{/", ",/", "{~", ",~"},
                                         [rest](auto one) { return mentions(rest, one); }));
    const std::string start = pattern.substr(0, end);
    for (const std::string& base : bases)
      use.paths.push_back(start.find_first_of("/~") == 0 ? start
                          : start.empty()                ? base
                                                         : join_path(base, start));
  }
}

}  // namespace

std::string agents_text(const Json& object, std::string_view key) {
  const Json* field = find_field(object, key);
  return field != nullptr && field->is_string() ? field->get<std::string>() : std::string();
}

ToolUse read_tool_use(std::string_view tool, const Json& input) {
  const std::string name = to_lower(tool);
  const AgentTool* known = std::ranges::find_if(
      agent_tools, [&name](const AgentTool& row) { return contains(split(row.names, ' '), name); });
  if (known == std::end(agent_tools)) return {};
  ToolUse use{known->kind};
  if (use.kind == ToolUse::Kind::shell) use.script = agents_text(input, "command");
  // It can watch a URL instead.
  if (name == "monitor" && !input.contains("command")) return {};
  if (use.kind < ToolUse::Kind::read) return use;
  if (name == "str_replace_editor" && agents_text(input, "command") == "view") use.kind = ToolUse::Kind::read;
  for (const std::string_view field : tool_path_fields)
    std::ranges::move(texts_in(input, field, use), std::back_inserter(use.paths));
  if (known->takes_patch) {
    for (const Json& value : input) {
      if (value.is_string()) add_patched_paths(value.get_ref<const std::string&>(), use);
    }
  }
  if (!known->pattern_field.empty()) narrow_to_patterns(texts_in(input, known->pattern_field, use), use);
  if (use.paths.empty() && known->starts_here) use.paths.emplace_back(".");
  Strings distinct;
  for (std::string& path : use.paths) {
    if (!contains(distinct, path)) distinct.push_back(std::move(path));
  }
  use.paths = std::move(distinct);
  return use;
}

Strings readings_of_path(const std::string& path) {
  Strings readings{path};
  const auto add = [&readings](std::string_view reading) {
    if (!reading.empty() && !contains(readings, reading)) readings.emplace_back(reading);
  };
  std::string_view bare = trim(path);
  add(bare);
  // Unicode has blanks of its own.
  const auto may_be_blank = [](unsigned char byte) { return byte <= ' ' || byte >= 0x80; };
  while (!bare.empty() && may_be_blank(bare.back())) bare.remove_suffix(1);
  while (!bare.empty() && may_be_blank(bare.front())) bare.remove_prefix(1);
  if (!bare.starts_with('/') || trim(path).starts_with('/')) add(bare);
  for (const std::string_view prefix : {"@", "file://localhost", "file://"}) {
    if (bare.starts_with(prefix)) bare.remove_prefix(prefix.size());
  }
  if (bare.size() < path.size() && !may_be_blank(path.front())) add(bare);
  if (mentions(bare, "%")) add(percent_decoded(replace_all(bare, "%00", "")));
  return readings;
}

}  // namespace sbx
