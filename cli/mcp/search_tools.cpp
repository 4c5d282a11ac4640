#include "cli/mcp/file_access.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"

namespace sbx::mcp {
namespace {

constexpr std::size_t largest_listing = 64 << 20;

// Names end in a zero byte, and start at the directory $1. Where that is a file, it gives its one whole path.
constexpr const char* list_script =
    R"(test -d "$1" || { ls -dL -- "$1" >/dev/null; printf '%s\0' "$1"; exit; }
cd -- "$1"
git check-ignore -q . 2>/dev/null || test $? != 1 || exec git ls-files -zco --exclude-standard
find . -name .git -prune -o ! -type d -print0 || :)";

// The first grep fails for a pattern that is not valid.
constexpr const char* grep_script = R"(grep -P -e "$2" /dev/null || test $? = 1
test ! -d "$1" || cd -- "$1"
xargs -0r grep -rHnIP -D skip $3 -e "$2" -- | head -n "$4")";

std::size_t limit_in(const ToolCall& call) {
  const auto limit = call.arguments.value<std::uint64_t>("limit", 200);
  if (limit == 0) throw Error("limit must be above 0");
  return std::min<std::uint64_t>(limit, most_output);
}

// As in .gitignore, a name alone matches at any depth.
Strings patterns_in(const ToolCall& call) {
  const std::string glob = call.text("glob");
  Strings patterns = expand_braces(glob.empty() ? "*" : glob);
  if (patterns.empty()) throw Error("glob has too many alternatives");
  if (glob.starts_with('/'))
    throw Error("glob is absolute", "give its directory as path, and the rest as glob");
  for (std::string& one : patterns) one = absolute_path(one, mentions(one, "/") ? "/" : "/**");
  return patterns;
}

Strings listed_names(const Process& process, const Strings& patterns) {
  if (process.out.total() > largest_listing) throw Error("there are too many files", "give a narrower path");
  Strings names;
  for (std::string_view name : split(process.out.head(), '\0')) {
    if (name.starts_with("./")) name.remove_prefix(2);
    const std::string path = absolute_path(name, "/");
    if (!name.empty() &&
        std::ranges::any_of(patterns, [&path](const std::string& one) { return pattern_covers(one, path); }))
      names.emplace_back(name);
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

ToolResult found_lines(const std::vector<std::string_view>& lines, bool has_more, const ToolCall& call) {
  constexpr std::size_t longest_line = 500;
  const Redactor& redactor = call.context.redactor();
  const std::size_t limit = limit_in(call);
  std::string text;
  std::size_t count = 0;
  for (; count < std::min(lines.size(), limit) && text.size() + 4 * longest_line < most_output; ++count) {
    const std::string line = redactor.source_code(lines[count]).bytes();
    text += cat(to_utf8(line.substr(0, longest_line)), line.size() > longest_line ? "...\n" : "\n");
  }
  // grep is cut short once there are enough.
  const std::string skipped =
      replace_all(call.process->err.show(redactor).text, "xargs: grep: terminated by signal 13\n", "");
  return {{{"found", text}, {"truncated", has_more || count < lines.size()}, {"skipped", skipped}}};
}

void list_files(ToolCall& call) {
  access_file(call, {"read", list_script, "find_files", {}, {}, largest_listing});
}

Pending find_files(ToolCall& call) {
  Strings patterns = patterns_in(call);
  list_files(call);
  return [&call, patterns = std::move(patterns)]() -> std::optional<ToolResult> {
    if (!call.process->has_ended()) return std::nullopt;
    check_success(*call.process, call);
    const Strings names = listed_names(*call.process, patterns);
    return found_lines({names.begin(), names.end()}, false, call);
  };
}

Pending search_files(ToolCall& call) {
  Strings patterns = patterns_in(call);
  list_files(call);
  return [&call, patterns = std::move(patterns), is_listed = false]() mutable -> std::optional<ToolResult> {
    const Process& process = *call.process;
    if (!process.has_ended()) return std::nullopt;
    check_success(process, call);
    if (std::exchange(is_listed, true)) {
      std::vector<std::string_view> lines = split(process.out.head(), '\n');
      // After the last line end there is nothing, or a line that was cut.
      if (!lines.empty()) lines.pop_back();
      return found_lines(lines, process.out.total() > process.out.head().size(), call);
    }
    std::string names;
    for (const std::string& name : listed_names(process, patterns))
      names += cat(name == "-" ? "./" : "", name, '\0');
    access_file(call, {"read",
                       grep_script,
                       "search_files",
                       {call.text("pattern"), call.arguments.value("ignore_case", false) ? "-i" : "",
                        cat(limit_in(call) + 1)},
                       memory_file(names)});
    return std::nullopt;
  };
}

}  // namespace

std::vector<Tool> search_tools() {
  const Field path{"path", "string", "Where to look. Default: the server's directory."};
  const Field glob{"glob", "string", "Only files that match, such as *.py or src/**/*.{c,h}."};
  const Field limit{"limit", "integer", "The most results. Default: 200."};
  const auto results = [](std::string_view found) {
    return std::vector<Field>{{"found", "string", found, true},
                              {"truncated", "boolean", "Whether there is more.", true},
                              {"skipped", "string", "What could not be read.", true}};
  };
  return {{"find_files",
           "Find files",
           "Lists the files below a directory, but for those that git ignores there.",
           {path, glob, limit},
           results("A line for each, relative to path."),
           find_files,
           Tool::Effect::reads,
           Tool::Needs::nothing,
           Tool::Turn::in_box},
          {"search_files",
           "Search files",
           "Searches the text files that find_files would list and a sandboxed command could read.",
           {{"pattern", "string", "A regular expression, as for grep -P.", true},
            path,
            glob,
            {"ignore_case", "boolean", "Default: false."},
            limit},
           results("FILE:LINE:TEXT for each match, with FILE relative to path if that is a directory."),
           search_files,
           Tool::Effect::reads,
           Tool::Needs::nothing,
           Tool::Turn::in_box}};
}

}  // namespace sbx::mcp
